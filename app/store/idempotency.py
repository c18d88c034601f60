"""Queries on the replies that are kept for requests with an Idempotency-Key."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from meanmap.app.store.tables import IdempotencyRecord, Model, now

KEPT_FOR = timedelta(hours=24)


def find(session: Session, model: Model, key: str) -> IdempotencyRecord | None:
    """Return the key's record, having deleted those of the model that have expired."""
    expired = IdempotencyRecord.created_at < now() - KEPT_FOR
    session.execute(
        sa.delete(IdempotencyRecord).where(IdempotencyRecord.model_id == model.id, expired)
    )
    return session.get(IdempotencyRecord, (model.id, key))


def add(
    session: Session, model: Model, key: str, fingerprint: str, reply: Mapping[str, Any]
) -> None:
    session.add(IdempotencyRecord(model_id=model.id, key=key, fingerprint=fingerprint, reply=reply))
