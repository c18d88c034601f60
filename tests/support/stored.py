"""What a fit would read from the database."""

import sqlalchemy as sa

from meanmap.app.store import aggregates, rows, versions
from meanmap.app.store.tables import Version
from meanmap.core.data.cells import as_list


def aggregates_of_fit(database, number):
    with database.reading() as session:
        version = session.scalar(sa.select(Version).where(Version.number == number))
        return aggregates.of_version(session, version)


def read_by_fit(database, number):
    """Return a version's columns, and the names of its rows' bags joined together."""
    with database.reading() as session:
        version = session.scalar(sa.select(Version).where(Version.number == number))
        bags = versions.bag_snapshot(session, version)
        dataset, bag_index = rows.of_version(session, version, bags, version.options["columns"])
    columns = dataset.partitions.collect().columns
    names = "".join(bags[index].name for index in bag_index)
    return {name: list(as_list(column)) for name, column in columns.items()}, names
