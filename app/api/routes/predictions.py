"""Answers for new rows: each row's probabilities, their proportions, or how right those are."""

from contextlib import ExitStack
from functools import partial
from io import BytesIO
from socket import socket
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse

from meanmap.app import media_types, replies
from meanmap.app.api import evaluation, inference, openapi, serving, streaming
from meanmap.app.api.dependencies import received, state_of
from meanmap.app.api.problems import documented
from meanmap.app.api.requests.predictions import (
    EstimateQuery,
    EvaluateQuery,
    PredictQuery,
    ScaledPredictBody,
)
from meanmap.app.api.requests.rows import RowsBody
from meanmap.app.errors import Conflict, NotFound, TooLarge, Unsupported
from meanmap.app.inputs.body import Body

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
    return await serving.answered(
        answer, query.address, request, quick=not (query.explain or query.adapt or query.proportion)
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
    return await serving.answered(
        partial(inference.proportions, query), query.address, request, quick=False
    )


@router.post("/evaluate", response_model=replies.Evaluation, openapi_extra=openapi.labelled_rows())
async def evaluate(query: Annotated[EvaluateQuery, Query()], request: Request) -> Response:
    """How well a version does on rows whose labels are known. Nothing is stored."""
    return await serving.answered(
        partial(evaluation.evaluate, query), query.address, request, quick=False
    )


async def _streamed(query: PredictQuery, request: Request) -> Response:
    state, headers = await state_of(request), request.headers
    limits, is_json = state.settings, Body(BytesIO(), 0, headers.get("content-type", "")).is_json
    limit = (
        limits.max_stream_bytes if query.takes_any_size(is_json) else limits.max_prediction_bytes
    )
    with ExitStack() as files, streaming.whole_or_refused(query, limits):
        body = await received(request, limit, files)
        loaded = await serving.version_at(state, query.address)

        async def run(channel: socket) -> None:
            job = partial(
                streaming.write, query, headers.get("accept", ""), loaded, limits, channel
            )
            embeds = bool(loaded.model.encoder.embedder)
            if scored := await state.executor.stream(job, body, embeds):
                serving.record(state, query.model, loaded, scored)

        lines = streaming.relayed(run, files.pop_all())
    # The second has nginx pass each line on as it comes.
    ours = {"Meanmap-Version": str(loaded.number), "X-Accel-Buffering": "no"}
    return StreamingResponse(lines, 200, ours, media_types.JSON_LINES)
