"""Versions as files, which move between installations."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from meanmap.app import media_types, replies
from meanmap.app.api.dependencies import State, Upload
from meanmap.app.api.problems import documented
from meanmap.app.api.requests.common import IdempotencyKey, ModelInPath, NoQuery, VersionInPath
from meanmap.app.api.requests.versions import ImportQuery
from meanmap.app.api.routes.versions import location
from meanmap.app.errors import Conflict, NotFound, TooLarge, Unsupported
from meanmap.app.inputs import model_files
from meanmap.app.inputs.reading import check_size
from meanmap.app.services import versions
from meanmap.app.services.idempotency import Idempotency

router = APIRouter(prefix="/models/{model}", tags=["versions"], responses=documented())

FILE = {"content": {media_types.ZIP: {"schema": {"type": "string", "format": "binary"}}}}


@router.get(
    "/versions/{version}/export",
    response_class=Response,
    responses={200: FILE, **documented(NotFound, Conflict)},
)
def export_version(
    model: ModelInPath, version: VersionInPath, _: NoQuery, state: State
) -> Response:
    """One file with the model, its options and its report. It holds no code."""
    data = versions.export(state.backend, model, version)
    disposition = f'attachment; filename="{model}-{version}.meanmap"'
    return Response(data, media_type=media_types.ZIP, headers={"Content-Disposition": disposition})


@router.post(
    "/import",
    status_code=201,
    responses=documented(TooLarge, Unsupported),
    openapi_extra={"requestBody": {"required": True, **FILE}},
)
def import_version(
    model: ModelInPath,
    query: Annotated[ImportQuery, Query()],
    body: Upload,
    state: State,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> replies.Version:
    """Adds an exported version to the model, which is created if need be."""
    check_size(body.size, state.settings.max_cache_bytes)
    idempotency = Idempotency(idempotency_key, f"import {query.activate} {body.digest()}")
    artifact = model_files.read(body, state.settings)
    reply = versions.import_artifact(state.backend, model, artifact, query.activate, idempotency)
    response.headers["Location"] = location(state, reply)
    return reply
