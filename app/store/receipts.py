"""Idempotency keys: a request that is sent again gets the first reply, and does nothing twice."""

from collections.abc import Callable
from datetime import timedelta
from typing import TypeVar

import sqlalchemy as sa
from pydantic import BaseModel
from sqlalchemy.orm import Session

from meanmap.app.errors import Invalid
from meanmap.app.store.tables import Model, Receipt, now

Reply = TypeVar("Reply", bound=BaseModel)

KEPT_FOR = timedelta(hours=24)


def once(
    session: Session,
    model: Model,
    key: str | None,
    fingerprint: str,
    reply_type: type[Reply],
    action: Callable[[], Reply],
) -> Reply:
    """The model's lock makes a retry wait for the first attempt, even while that is under way."""
    if key is None:
        return action()
    expired = Receipt.created_at < now() - KEPT_FOR
    session.execute(sa.delete(Receipt).where(Receipt.model_id == model.id, expired))
    if receipt := session.get(Receipt, (model.id, key)):
        if receipt.fingerprint != fingerprint:
            detail = "This Idempotency-Key was used for a different request. Use a new one."
            raise Invalid("idempotency_key_reused", detail)
        return reply_type.model_validate(receipt.reply)
    reply = action()
    stored = reply.model_dump(mode="json")
    session.add(Receipt(model_id=model.id, key=key, fingerprint=fingerprint, reply=stored))
    return reply
