"""Idempotency keys: a request that is sent again gets the first reply, and does nothing twice."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from sqlalchemy.orm import Session

from meanmap.app.errors import Invalid
from meanmap.app.store import idempotency
from meanmap.app.store.tables import Model

Reply = TypeVar("Reply", bound=Mapping[str, Any])


@dataclass(frozen=True)
class Idempotency:
    key: str | None = None
    fingerprint: str = ""  # of the request

    def once(self, session: Session, model: Model, action: Callable[[], Reply]) -> Reply:
        """Return the action's reply. The model's lock makes a retry wait for the first attempt."""
        if self.key is None:
            return action()
        if record := idempotency.find(session, model, self.key):
            if record.fingerprint != self.fingerprint:
                detail = "This Idempotency-Key was used for a different request. Use a new one."
                raise Invalid("idempotency_key_reused", detail)
            return cast(Reply, record.reply)
        idempotency.add(session, model, self.key, self.fingerprint, reply := action())
        return reply
