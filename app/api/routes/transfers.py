"""Versions as files, which move between installations."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from meanmap.app import media_types
from meanmap.app.api import replies
from meanmap.app.api.dependencies import Service, Upload
from meanmap.app.api.problems import documented
from meanmap.app.api.requests import (
    IdempotencyKey,
    ImportQuery,
    ModelInPath,
    NoQuery,
    VersionInPath,
)
from meanmap.app.errors import Conflict, NotFound, TooLarge, Unsupported
from meanmap.app.inputs import model_files
from meanmap.app.inputs.reading import check_size
from meanmap.app.store import models, receipts, versions
from meanmap.core.fitted import model_format

router = APIRouter(prefix="/models/{model}", tags=["versions"], responses=documented())

FILE = {"content": {media_types.ZIP: {"schema": {"type": "string", "format": "binary"}}}}


@router.get(
    "/versions/{version}/export",
    response_class=Response,
    responses={200: FILE, **documented(NotFound, Conflict)},
)
def export_version(
    model: ModelInPath, version: VersionInPath, _: NoQuery, service: Service
) -> Response:
    """One file with the model, its options and its report. It holds no code."""
    with service.database.reading() as session:
        data = versions.model_file(session, versions.resolve(session, model, version)[0])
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
    service: Service,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> replies.Version:
    """Adds an exported version to the model, which is created if need be."""
    check_size(body.size, service.settings.max_cache_bytes)
    fingerprint = f"import {query.activate} {body.digest()}"
    saved = model_files.read(body, service.settings)
    data = model_format.dump(saved)  # so that nothing else in the file is kept
    with service.database.writing() as session:
        owner = models.lock_or_create(session, model)

        def add() -> replies.Version:
            version = versions.add_ready(session, owner, saved, data, query.activate)
            return replies.Version.of(session, owner, version)

        reply = receipts.once(session, owner, idempotency_key, fingerprint, replies.Version, add)
    service.shelf.refresh(model)
    response.headers["Location"] = f"/models/{model}/versions/{reply.version}"
    return reply
