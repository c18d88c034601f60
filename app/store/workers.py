"""Heartbeats, by which workers notice that one of them has died."""

from datetime import UTC, datetime

import sqlalchemy as sa
from sqlalchemy.orm import Session

from meanmap.app.store.tables import Worker


def beat(session: Session, worker_id: str) -> None:
    session.merge(Worker(id=worker_id, seen_at=sa.func.now()))


def retire(session: Session, worker_id: str) -> None:
    """Count as silent from now on, so that any job still held is taken over at once."""
    session.merge(Worker(id=worker_id, seen_at=datetime.fromtimestamp(0, UTC)))


def silent(session: Session, seconds: float) -> list[str]:
    beats = session.execute(sa.select(Worker.id, Worker.seen_at, sa.func.now()))
    return [worker for worker, seen, now in beats if (now - seen).total_seconds() > seconds]


def alive(session: Session, seconds: float) -> int:
    return (session.scalar(sa.select(sa.func.count(Worker.id))) or 0) - len(
        silent(session, seconds)
    )


def forget(session: Session, worker_ids: list[str]) -> None:
    session.execute(sa.delete(Worker).where(Worker.id.in_(worker_ids)))
