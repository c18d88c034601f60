"""Takes `/predict` and its siblings past FastAPI's routing, which costs as much as one answer."""

from functools import lru_cache
from typing import get_type_hints

from fastapi import Request
from fastapi.routing import APIRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from meanmap.app.api.routes import predictions


def prediction_shortcut(app: ASGIApp) -> ASGIApp:
    """Return middleware that calls those endpoints itself, and parses each distinct query once."""
    shortcuts = {
        route.path: (route, lru_cache(256)(get_type_hints(route.endpoint)["query"].parse))
        for route in predictions.router.routes
        if isinstance(route, APIRoute)
    }

    async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "POST" and scope["path"] in shortcuts:
            scope["route"], parse = shortcuts[scope["path"]]
            query, request = parse(scope["query_string"]), Request(scope, receive)
            response = await scope["route"].endpoint(query, request)
            await response(scope, receive, send)
        else:
            await app(scope, receive, send)

    return dispatch
