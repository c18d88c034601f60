"""Makes, lists and revokes keys."""

import secrets

from sqlalchemy.orm import Session

from meanmap.app import logs, replies
from meanmap.app.errors import Conflict, NotFound
from meanmap.app.services.backend import Backend
from meanmap.app.services.key_cache import ALL_MODELS, PREFIX, digest
from meanmap.app.store import keys
from meanmap.app.store.pages import Paging
from meanmap.app.store.tables import StoredKey, timestamp
from meanmap.core.errors import quoted


def create(backend: Backend, name: str, role: replies.KeyRole, models: list[str]) -> replies.NewKey:
    secret = PREFIX + secrets.token_hex(32)
    with backend.database.writing() as session:
        keys.lock(session)
        if keys.find(session, name):
            detail = f"There is a key {quoted(name)} already. Revoke it, or choose another name."
            raise Conflict("key_exists", detail)
        key = keys.add(session, name, digest(secret.encode()), role, models)
        _require_an_admin(backend, session)
    backend.keys.refresh()
    logs.audit("Key made", name=name, role=role, models=models)
    return {**_reply(key), "key": secret}


def page(backend: Backend, paging: Paging) -> replies.Page[replies.Key]:
    with backend.database.reading() as session:
        found = keys.page(session, paging)
        return {"items": list(map(_reply, found.rows)), "next_cursor": found.next_cursor}


def revoke(backend: Backend, name: str) -> None:
    with backend.database.writing() as session:
        keys.lock(session)
        if (key := keys.find(session, name)) is None:
            detail = f"There is no key {quoted(name)}. Those from the environment are set there."
            raise NotFound("key_not_found", detail)
        keys.revoke(key)
        _require_an_admin(backend, session)
    backend.keys.refresh()


def _require_an_admin(backend: Backend, session: Session) -> None:
    if not backend.settings.admin_keys and not any(
        key.role == "admin" and ALL_MODELS in key.models for key in keys.valid(session)
    ):
        detail = "Nobody could then manage the keys. First make an admin key for all models."
        raise Conflict("no_admin_key", detail)


def _reply(key: StoredKey) -> replies.Key:
    return {
        "name": key.name,
        "role": key.role,
        "models": key.models,
        "created_at": timestamp(key.created_at),
    }
