"""What a fit would read from the database."""

import sqlalchemy as sa

from meanmap.app.store import aggregates, streams, versions
from meanmap.app.store.tables import Version
from meanmap.core.data.cells import as_list
from meanmap.core.evidence.stream import BaggedRows


def aggregates_of_fit(database, number):
    with database.reading() as session:
        version = session.scalar(sa.select(Version).where(Version.number == number))
        return aggregates.of_version(session, version)


def read_by_fit(database, number):
    """Return a version's columns, and the names of its rows' bags joined together."""
    with database.reading() as session:
        version = session.scalar(sa.select(Version).where(Version.number == number))
        bags = versions.bag_snapshot(session, version)
        stored = streams.of_version(
            session, database.dsn, version, bags, version.options["columns"]
        )
    table, bag_index, *_ = BaggedRows.concat([source() for source in stored.sources])
    names = "".join(bags[index].name for index in bag_index)
    return {name: list(as_list(column)) for name, column in table.columns.items()}, names
