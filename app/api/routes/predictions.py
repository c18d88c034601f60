"""Answers for new rows: each row's probabilities, their proportions, or how right those are."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from meanmap.app import media_types, metrics, replies
from meanmap.app.api import evaluation, inference, openapi
from meanmap.app.api.dependencies import received, state_of
from meanmap.app.api.inference import Answer
from meanmap.app.api.problems import documented
from meanmap.app.api.requests import (
    EstimateQuery,
    EvaluateQuery,
    PredictQuery,
    RowsBody,
    ScaledPredictBody,
    ServingQuery,
)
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
    responses={200: {"content": {media_types.CSV: {}, media_types.PARQUET: {}}}},
    openapi_extra=openapi.body(ScaledPredictBody, tables=True),
)
async def predict(query: Annotated[PredictQuery, Query()], request: Request) -> Response:
    """p(y|x) for each row, in the rows' order. `Accept` may ask for CSV or Parquet."""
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
    state, address = await state_of(request), (query.model, query.version)
    cache = state.backend.cache
    with ExitStack() as files:
        body = await received(request, state.settings.max_prediction_bytes, files)
        loaded = cache.find(address) or await run_in_threadpool(cache.load, address)
        job = partial(answer, loaded, state.settings)
        if loaded.model.encoder.embedder:
            reply = await state.executor.embed(job, body)
        else:
            reply = await state.executor.answer(job, body, quick)
    metrics.count_predictions(query.model, reply.label_counts)
    headers = {"Meanmap-Version": str(loaded.number), **reply.headers}
    return Response(reply.content, 200, headers, reply.media_type)
