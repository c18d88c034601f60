"""Has a loaded version answer a request, and takes note of the rows that it scored."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool

from meanmap.app import metrics
from meanmap.app.api.dependencies import AppState, received, state_of
from meanmap.app.api.inference import Answer
from meanmap.app.api.scored import Scored
from meanmap.app.inputs.body import Body
from meanmap.app.services.model_cache import Address, LoadedModel
from meanmap.app.settings import Limits


async def answered(
    answer: Callable[[LoadedModel, Limits, Body], Answer],
    address: Address,
    request: Request,
    quick: bool,
) -> Response:
    """Receive the body, find the version, and have the executor run `answer` on them."""
    state = await state_of(request)
    with ExitStack() as files:
        body = await received(request, state.settings.max_prediction_bytes, files)
        loaded = await version_at(state, address)
        job = partial(answer, loaded, state.settings)
        if loaded.model.encoder.embedder:
            reply = await state.executor.embed(job, body)
        else:
            reply = await state.executor.answer(job, body, quick)
    if reply.scored:
        record(state, address[0], loaded, reply.scored)
    headers = {"Meanmap-Version": str(loaded.number), **reply.headers}
    return Response(reply.content, 200, headers, reply.media_type)


async def version_at(state: AppState, address: Address) -> LoadedModel:
    cache = state.backend.cache
    return cache.find(address) or await run_in_threadpool(cache.load, address)


def record(state: AppState, model: str, loaded: LoadedModel, scored: Scored) -> None:
    metrics.count_predictions(model, scored.label_counts)
    state.backend.drift.record(loaded, scored.sample)
