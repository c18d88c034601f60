"""Every error as RFC 9457 problem details, and as an entry in the OpenAPI document."""

import errno
import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any, NamedTuple

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from psycopg.errors import UntranslatableCharacter
from pydantic import BaseModel, Field
from pydantic_core import to_json
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from meanmap.app import media_types
from meanmap.app.api.dependencies import state_of
from meanmap.app.errors import (
    ApiError,
    Forbidden,
    InsufficientStorage,
    Invalid,
    TooLarge,
    Unauthorized,
    Unavailable,
)
from meanmap.app.store.database import OUTAGES, cause, is_disk_full, sqlstate
from meanmap.core.errors import InputError, in_words, quoted

logger = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"


class Problem(BaseModel):
    type: str = "about:blank"
    title: str = Field(examples=["Unprocessable Entity"])
    status: int = Field(examples=[422])
    code: str = Field(description="Stable across releases.", examples=["invalid_proportions"])
    detail: str = Field(
        description="Names the bag, row or column, and the mend.",
        examples=["Bag 'inbox': The proportions add up to 0.1, not 1. Add the missing labels."],
    )


class ProtocolError(BaseModel):
    """An error of a route under `/v2`. Its `code` is that of the same problem elsewhere."""

    error: str = Field(examples=["There is no model 'spam'. Upload a bag first."])
    code: str = Field(examples=["model_not_found"])


class Failure(NamedTuple):
    status: int
    code: str
    detail: str
    headers: Mapping[str, str] | None = None


def documented(*refusals: type[ApiError]) -> dict[int | str, dict[str, Any]]:
    """Return a route's `responses`: these errors, and those that any route may give."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    kinds: list[type[ApiError]] = [*refusals, Unauthorized, Forbidden, Invalid, Unavailable]
    if TooLarge in refusals:  # the route takes a body, which may wait on disk
        kinds.append(InsufficientStorage)
    return {
        refusal.status: {"description": refusal.__doc__, "content": content} for refusal in kinds
    }


def documented_for_protocol() -> dict[int | str, dict[str, Any]]:
    """Return the `responses` of a route under `/v2`."""
    error = {"model": ProtocolError, "description": "The request failed."}
    return {"4XX": error, "5XX": error}


def install(app: FastAPI) -> None:
    known = (
        ApiError,
        InputError,
        RequestValidationError,
        HTTPException,
        ClientDisconnect,
        *OUTAGES,
    )
    for kind in known:
        app.add_exception_handler(kind, _handle)


async def _handle(request: Request, error: Exception) -> Response:
    path = request.scope["path"]
    if isinstance(error, HTTPException):
        docs = f"{(await state_of(request)).settings.root_path}/docs"
        detail = f"There is no route {request.method} {quoted(path)}. See {docs}."
        return _reply(Failure(error.status_code, "no_such_route", detail, error.headers), path)
    return reply_to(error, path)


def reply_to(error: Exception, path: str = "") -> Response:
    """Return the reply to an error, in the form that the route at `path` gives."""
    return _reply(_failure(error), path)


def _failure(error: Exception) -> Failure:
    match error:
        case ApiError():
            return Failure(error.status, error.code, error.detail, error.headers)
        case InputError():
            return Failure(Invalid.status, error.code, error.detail)
        case RequestValidationError():
            place = error.errors()[0]["loc"][0]
            errors = [{**found, "loc": found["loc"][1:]} for found in error.errors()]
            return Failure(Invalid.status, "invalid_request", f"In the {place}: {in_words(errors)}")
        case ClientDisconnect():
            return Failure(400, "incomplete_body", "The connection closed before the body ended.")
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            logger.warning("The disk that holds TMPDIR is full")
            detail = (
                "The disk that holds the server's temporary files (TMPDIR) is full. "
                "Make room there, or send less at once."
            )
            return _failure(InsufficientStorage("temp_disk_full", detail))
        case _ if is_disk_full(error):
            logger.warning("The database's disk is full: %s", cause(error))
            detail = "The database's disk is full. Make room there, and try again."
            return _failure(Unavailable("database_disk_full", detail))
        case _ if sqlstate(error) == UntranslatableCharacter.sqlstate:
            detail = "A name has a character that the database's encoding lacks. Use another name."
            return _failure(Invalid("unsupported_character", detail))
        case _ if isinstance(error, OUTAGES):
            logger.warning("The database cannot be reached: %s", cause(error))
            detail = "The database cannot be reached. Try again shortly."
            return _failure(Unavailable("database_unavailable", detail))
    return Failure(500, "internal_error", "The server failed. Its log has the cause.")


def _reply(failure: Failure, path: str) -> Response:
    status, code, detail, headers = failure
    if f"{path}/".startswith("/v2/"):  # the Open Inference Protocol has a form of its own
        content = to_json(ProtocolError(error=detail, code=code))
        return Response(content, 400 if status == 422 else status, headers, media_types.JSON)
    problem = Problem(title=HTTPStatus(status).phrase, status=status, code=code, detail=detail)
    return Response(problem.model_dump_json(), status, headers, MEDIA_TYPE)
