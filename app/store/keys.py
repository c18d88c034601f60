"""Queries on keys. Every change to them begins with `lock`."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from meanmap.app.replies import KeyRole
from meanmap.app.store.pages import Page, Paging
from meanmap.app.store.tables import StoredKey, now

_VALID = sa.select(StoredKey).where(StoredKey.revoked_at.is_(None))


def lock(session: Session) -> None:
    """Make changes take turns, or two admin keys could revoke each other. Readers do not wait."""
    if session.get_bind().dialect.name != "sqlite":  # where all writers take turns
        session.execute(sa.text(f"LOCK TABLE {StoredKey.__tablename__} IN EXCLUSIVE MODE"))


def has_table(session: Session) -> bool:
    return sa.inspect(session.connection()).has_table(StoredKey.__tablename__)


def was_any_made(session: Session) -> bool:
    return session.scalar(sa.select(StoredKey.id).limit(1)) is not None


def valid(session: Session) -> list[StoredKey]:
    return list(session.scalars(_VALID))


def page(session: Session, paging: Paging) -> Page[StoredKey]:
    return paging.of(session, _VALID, StoredKey.id)


def find(session: Session, name: str) -> StoredKey | None:
    return session.scalar(_VALID.where(StoredKey.name == name))


def add(session: Session, name: str, digest: bytes, role: KeyRole, models: list[str]) -> StoredKey:
    """Return a new key, which takes the place of a revoked one of that name."""
    session.execute(sa.delete(StoredKey).where(StoredKey.name == name))
    session.add(key := StoredKey(name=name, digest=digest, role=role, models=models))
    session.flush()
    return key


def revoke(key: StoredKey) -> None:
    key.revoked_at = now()
