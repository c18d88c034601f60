"""Answers for new rows: each row's probabilities, or the proportions of them all."""

from collections.abc import Callable, Coroutine
from contextlib import ExitStack
from functools import cached_property, lru_cache, partial
from typing import Annotated, Any, get_type_hints

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute

from meanmap.app import media_types, metrics
from meanmap.app.api import answers, openapi, replies
from meanmap.app.api.answers import Answer
from meanmap.app.api.dependencies import parts_of, received
from meanmap.app.api.problems import documented
from meanmap.app.api.requests import (
    EstimateQuery,
    PredictBody,
    PredictQuery,
    RowsBody,
    ServingQuery,
)
from meanmap.app.errors import Conflict, NotFound, TooLarge, Unsupported
from meanmap.app.inputs.body import Body
from meanmap.app.serving import Loaded
from meanmap.app.settings import Limits


class QuickRoute(APIRoute):
    """Parses each distinct query once. FastAPI's own way costs more than a prediction does."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        return self.respond

    async def respond(self, request: Request) -> Response:
        response: Response = await self.endpoint(
            self._parsed(request.scope["query_string"]), request
        )
        return response

    @cached_property
    def _parsed(self) -> Callable[[bytes], ServingQuery]:
        return lru_cache(256)(get_type_hints(self.endpoint)["query"].parse)


router = APIRouter(
    tags=["predictions"],
    responses=documented(NotFound, Conflict, TooLarge, Unsupported),
    route_class=QuickRoute,
)


@router.post(
    "/predict",
    response_model=replies.Predictions,
    responses={200: {"content": {media_types.CSV: {}, media_types.PARQUET: {}}}},
    openapi_extra=openapi.body(PredictBody, tables=True),
)
async def predict(query: Annotated[PredictQuery, Query()], request: Request) -> Response:
    """p(y|x) for each row, in the rows' order. `Accept` may ask for CSV or Parquet."""
    answer = partial(answers.predict, query, request.headers.get("accept", ""))
    return await _answered(answer, query, request, quick=not query.explain and not query.adapt)


@router.post(
    "/proportions",
    response_model=replies.Estimate,
    openapi_extra=openapi.body(RowsBody, tables=True),
)
async def estimate_proportions(
    query: Annotated[EstimateQuery, Query()], request: Request
) -> Response:
    """The label proportions of the rows as one set, with intervals."""
    return await _answered(partial(answers.proportions, query), query, request, quick=False)


async def _answered(
    answer: Callable[[Loaded, Limits, Body], Answer],
    query: ServingQuery,
    request: Request,
    quick: bool,
) -> Response:
    service, address = await parts_of(request), (query.model, query.version)
    with ExitStack() as files:
        body = await received(request, service.settings.max_prediction_bytes, files)
        loaded = service.shelf.find(address) or await run_in_threadpool(service.shelf.load, address)
        reply = await service.helpers.answer(partial(answer, loaded, service.settings), body, quick)
    metrics.count_predictions(query.model, reply.label_counts)
    headers = {"Meanmap-Version": str(loaded.number), **reply.headers}
    return Response(reply.content, 200, headers, reply.media_type)
