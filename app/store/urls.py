"""Reads MEANMAP_DATABASE_URL, in the forms that SQLAlchemy, libpq and hosting services write."""

import re
from pathlib import Path

import psycopg
import sqlalchemy as sa
from psycopg.conninfo import conninfo_to_dict

from meanmap.app.startup import StartupError

FORMS = "MEANMAP_DATABASE_URL must be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME."

POSTGRES_DEFAULTS = {
    # A database that has vanished without a word is noticed within seconds, not hours.
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "tcp_user_timeout": "20000",
    "client_encoding": "utf8",  # or a SQL_ASCII database would answer with bytes for text
}
# Hosting services add these for Prisma's own pool, and they mean nothing to Postgres.
IGNORED_OPTIONS = ("pgbouncer", "connection_limit", "pool_timeout")

_HOST_LIST = re.compile(r"postgres[\w+]*://(?P<login>.*@)?(?P<hosts>[^@/?]*,[^@/?]*)(?=/[^@]*$)")


def parse(text: str) -> sa.URL:
    """Return the URL to connect to, or raise a StartupError that does not quote the password."""
    try:
        return _parse(text)
    except (sa.exc.ArgumentError, psycopg.ProgrammingError, ValueError):
        raise StartupError(FORMS) from None


def _parse(text: str) -> sa.URL:
    url = _with_host_list(text) or sa.make_url(text)
    if url.get_backend_name() in ("postgres", "postgresql") and url.database:
        return _for_postgres(url)
    # Several processes share the database, so it cannot be in memory.
    if url.drivername != "sqlite" or not url.database or url.database == ":memory:":
        raise StartupError(FORMS)
    path = Path(url.database).expanduser().absolute()
    if not path.parent.is_dir():
        raise StartupError(f"The database's folder, {path.parent}, does not exist.")
    return url.set(database=str(path))


def _with_host_list(text: str) -> sa.URL | None:
    """Move libpq's `a:5432,b:5433` to the query, which is where SQLAlchemy takes several hosts."""
    if not (found := _HOST_LIST.match(text)):
        return None
    listed = conninfo_to_dict(f"postgresql://{found['hosts']}")
    url = sa.make_url(text[: found.start("hosts")] + text[found.end("hosts") :])
    hosts = {name: str(value) for name, value in listed.items()}
    return url.set(query={"target_session_attrs": "read-write", **hosts, **url.query})


def _for_postgres(url: sa.URL) -> sa.URL:
    url = url.difference_update_query(IGNORED_OPTIONS)
    known = {option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()}
    if unknown := sorted(url.query.keys() - known):
        raise StartupError(
            f"Postgres has no option `{unknown[0]}`. Remove it from MEANMAP_DATABASE_URL."
        )
    url = url.set(drivername="postgresql+psycopg", query={**POSTGRES_DEFAULTS, **url.query})
    url.get_dialect()().create_connect_args(url)  # raises for a malformed list of ports
    return url
