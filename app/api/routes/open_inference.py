"""The Open Inference Protocol, also known as KServe's V2, over REST."""

from collections.abc import Awaitable, Callable
from functools import partial
from importlib.metadata import version as release
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Request, Response

from meanmap.app import media_types
from meanmap.app.api import openapi, serving
from meanmap.app.api.dependencies import State
from meanmap.app.api.open_inference import infer, messages, rows
from meanmap.app.api.problems import documented_for_protocol
from meanmap.app.api.requests.common import ModelInPath, VersionInPath
from meanmap.app.services import versions
from meanmap.app.services.model_cache import Address

router = APIRouter(
    prefix="/v2", tags=["Open Inference Protocol"], responses=documented_for_protocol()
)


@router.get("/health/live", name="server_live")
@router.get("/health/ready", name="server_ready")
async def server_health() -> messages.ServerHealth:
    """The process takes requests. This holds while the database is down."""
    return {"live": True, "ready": True}


@router.get("/", include_in_schema=False)
@router.get("")
def server_metadata() -> messages.ServerMetadata:
    return {"name": "meanmap", "version": release("meanmap"), "extensions": ["binary_tensor_data"]}


async def _active(model: ModelInPath) -> Address:
    return model, None


async def _numbered(model: ModelInPath, version: VersionInPath) -> Address:
    return model, version


def _add_routes(path: str, subject: str, find: Callable[..., Awaitable[Address]]) -> None:
    """Add a version's three routes, given the dependency that reads its address in the path."""

    @router.get(path, name=f"{subject}_metadata")
    def metadata(
        address: Annotated[Address, Depends(find)], state: State
    ) -> messages.ModelMetadata:
        """The tensors that the version takes and gives, and the model's ready versions."""
        loaded, numbers = versions.with_siblings(state.backend, address)
        return {
            "name": address[0],
            "versions": list(map(str, numbers)),
            "platform": "meanmap",
            "inputs": rows.described(loaded.model.encoder),
            "outputs": list(infer.described(loaded.model.labels).values()),
        }

    @router.get(f"{path}/ready", name=f"{subject}_ready")
    async def ready(
        address: Annotated[Address, Depends(find)], state: State
    ) -> messages.ModelReady:
        """Loads the version. One that is missing or not ready gets a status of 404 or 409."""
        await serving.version_at(state, address)
        return {"name": address[0], "ready": True}

    @router.post(
        f"{path}/infer",
        name=f"{subject}_infer",
        response_model=messages.InferenceResponse,
        responses={200: {"content": {media_types.BINARY: {}}}},
        openapi_extra=openapi.body(messages.InferenceRequest),
    )
    async def run_inference(
        request: Request,
        address: Annotated[Address, Depends(find)],
        json_length: Annotated[int | None, Header(alias=infer.JSON_LENGTH, ge=0)] = None,
    ) -> Response:
        """The answers of `/predict`, as the tensors `label` and `probabilities`."""
        answer = partial(infer.answer, address[0], json_length)
        return await serving.answered(answer, address, request, quick=True)


_add_routes("/models/{model}", "model", _active)
_add_routes("/models/{model}/versions/{version}", "version", _numbered)
