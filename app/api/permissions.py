"""Which routes and models a key opens. Any other route takes an admin key for all models."""

import re
from functools import lru_cache
from urllib.parse import parse_qs

from meanmap.app.errors import Forbidden
from meanmap.app.replies import KeyRole
from meanmap.app.services.key_cache import Key
from meanmap.core.errors import quoted

# For each lesser role, its paths and how an error names them.
ROUTES: dict[KeyRole, tuple[re.Pattern[str], str]] = {
    "predict": (re.compile("/predict|/proportions|/v2(/.*)?"), "/predict, /proportions and /v2"),
    "feedback": (re.compile("/feedback|/feedback/forget"), "/feedback"),
    "metrics": (re.compile("/metrics"), "/metrics"),
}

MODEL_IN_PATH = re.compile("(?:/v2)?/models/([^/]+)")
MODEL_IN_QUERY = ("/predict", "/proportions", "/evaluate", "/feedback", "/feedback/forget")
# These hold nothing of any model, or show only the models that the key covers.
FOR_ANY_MODEL = ("/models", "/metrics", "/preview", "/preview/bags", "/v2", "/v2/")


def check(key: Key, path: str, query: bytes) -> None:
    """Refuse what the key does not open, in words that do not tell whether a model exists."""
    if key.role != "admin" and not ROUTES[key.role][0].fullmatch(path):
        detail = f"This key opens only {ROUTES[key.role][1]}. Use an admin key."
        raise Forbidden("admin_key_needed", detail)
    if not key.is_limited or path in FOR_ANY_MODEL:
        return
    if (models := models_named(path, query)) is None:
        detail = "This key is limited to some models. Use an admin key for all models."
        raise Forbidden("admin_key_needed", detail)
    for model in models:
        if not key.covers(model):
            detail = f"This key is not for model {quoted(model)}. Check the name, or use another."
            raise Forbidden("model_not_allowed", detail)


@lru_cache(256)
def models_named(path: str, query: bytes) -> list[str] | None:
    """Return the models that a request names, or None if its route takes no model."""
    if path in MODEL_IN_QUERY:
        return parse_qs(query.decode(errors="replace")).get("model", [])
    found = MODEL_IN_PATH.match(path)
    return [found[1]] if found else None
