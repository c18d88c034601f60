"""Requests that make and revoke keys."""

from typing import Annotated

from fastapi import Path
from pydantic import Field

from meanmap.app.api.requests.common import MODEL_NAME, Strict
from meanmap.app.replies import KeyRole
from meanmap.app.services.key_cache import ALL_MODELS

KeyInPath = Annotated[str, Path(pattern=MODEL_NAME, examples=["mail-team"])]
ModelPattern = Annotated[str, Field(pattern=r"^[A-Za-z0-9*][A-Za-z0-9._*-]{0,63}$")]


class KeyBody(Strict):
    name: str = Field(pattern=MODEL_NAME)
    """What the log calls it."""

    role: KeyRole

    models: list[ModelPattern] = Field([ALL_MODELS], min_length=1, max_length=100)
    """The models that it may use: names, or patterns with `*` for any text."""
