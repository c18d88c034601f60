"""Answers for new rows: each row's probabilities, their proportions, or how right those are."""

from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from functools import partial
from io import BytesIO
from socket import socket
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from meanmap.app import media_types, metrics, replies
from meanmap.app.api import evaluation, inference, openapi, streaming
from meanmap.app.api.dependencies import AppState, received, state_of
from meanmap.app.api.inference import Answer
from meanmap.app.api.problems import documented
from meanmap.app.api.requests.predictions import (
    EstimateQuery,
    EvaluateQuery,
    PredictQuery,
    ScaledPredictBody,
    ServingQuery,
)
from meanmap.app.api.requests.rows import RowsBody
from meanmap.app.errors import Conflict, NotFound, TooLarge, Unsupported
from meanmap.app.inputs.body import Body
from meanmap.app.services.model_cache import LoadedModel
from meanmap.app.settings import Limits

# `shortcut.py` calls these endpoints, so they take only a query and the request.
router = APIRouter(
    tags=["predictions"], responses=documented(NotFound, Conflict, TooLarge, Unsupported)
)


@router.post(
    "/predict",
    response_model=replies.Predictions,
    responses={
        200: {"content": {media_types.CSV: {}, media_types.PARQUET: {}, media_types.JSON_LINES: {}}}
    },
    openapi_extra=openapi.body(ScaledPredictBody, tables=True),
)
async def predict(query: Annotated[PredictQuery, Query()], request: Request) -> Response:
    """p(y|x) for each row, in the rows' order. `Accept` may ask for CSV or Parquet."""
    if query.stream:
        return await _streamed(query, request)
    answer = partial(inference.predict, query, request.headers.get("accept", ""))
    return await _answered(
        answer, query, request, quick=not (query.explain or query.adapt or query.proportion)
    )


@router.post(
    "/proportions",
    response_model=replies.Estimate,
    openapi_extra=openapi.body(RowsBody, tables=True),
)
async def estimate_proportions(
    query: Annotated[EstimateQuery, Query()], request: Request
) -> Response:
    """The label proportions of the rows as one set, with intervals."""
    return await _answered(partial(inference.proportions, query), query, request, quick=False)


@router.post("/evaluate", response_model=replies.Evaluation, openapi_extra=openapi.labelled_rows())
async def evaluate(query: Annotated[EvaluateQuery, Query()], request: Request) -> Response:
    """How well a version does on rows whose labels are known. Nothing is stored."""
    return await _answered(partial(evaluation.evaluate, query), query, request, quick=False)


async def _answered(
    answer: Callable[[LoadedModel, Limits, Body], Answer],
    query: ServingQuery,
    request: Request,
    quick: bool,
) -> Response:
    """Receive the body, find the version, and have the executor run `answer` on them."""
    state = await state_of(request)
    with ExitStack() as files:
        body = await received(request, state.settings.max_prediction_bytes, files)
        loaded = await _loaded(state, query)
        job = partial(answer, loaded, state.settings)
        if loaded.model.encoder.embedder:
            reply = await state.executor.embed(job, body)
        else:
            reply = await state.executor.answer(job, body, quick)
    metrics.count_predictions(query.model, reply.label_counts)
    headers = {"Meanmap-Version": str(loaded.number), **reply.headers}
    return Response(reply.content, 200, headers, reply.media_type)


async def _streamed(query: PredictQuery, request: Request) -> Response:
    state, headers = await state_of(request), request.headers
    limits, is_json = state.settings, Body(BytesIO(), 0, headers.get("content-type", "")).is_json
    limit = (
        limits.max_stream_bytes if query.takes_any_size(is_json) else limits.max_prediction_bytes
    )
    with ExitStack() as files, streaming.whole_or_refused(query, limits):
        body = await received(request, limit, files)
        loaded = await _loaded(state, query)

        def run(channel: socket) -> Awaitable[streaming.LabelCounts]:
            job = partial(
                streaming.write, query, headers.get("accept", ""), loaded, limits, channel
            )
            return state.executor.stream(job, body, embeds=bool(loaded.model.encoder.embedder))

        lines = streaming.relayed(run, query.model, files.pop_all())
    # The second has nginx pass each line on as it comes.
    ours = {"Meanmap-Version": str(loaded.number), "X-Accel-Buffering": "no"}
    return StreamingResponse(lines, 200, ours, media_types.JSON_LINES)


async def _loaded(state: AppState, query: ServingQuery) -> LoadedModel:
    cache, address = state.backend.cache, (query.model, query.version)
    return cache.find(address) or await run_in_threadpool(cache.load, address)
