"""Answers for new rows: each row's probabilities, or the proportions of them all."""

from collections.abc import Callable, Collection
from dataclasses import asdict
from typing import Annotated, TypeVar

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from meanmap.app.api import openapi, outputs, replies
from meanmap.app.api.dependencies import Parts, Service, received
from meanmap.app.api.problems import documented
from meanmap.app.api.requests import (
    EstimateQuery,
    PredictBody,
    PredictQuery,
    RowsBody,
    ServingQuery,
    one_statement,
)
from meanmap.app.errors import Conflict, Invalid, NotFound, TooLarge, Unsupported
from meanmap.app.inputs import envelopes
from meanmap.app.inputs.body import Body
from meanmap.app.serving import Loaded
from meanmap.core.errors import quoted
from meanmap.core.features.cells import as_list
from meanmap.core.features.table import Table, stacked

Answer = TypeVar("Answer")

router = APIRouter(
    tags=["predictions"], responses=documented(NotFound, Conflict, TooLarge, Unsupported)
)

QUICK_BYTES = 4096  # answering for less than this takes less time than handing it to a thread


@router.post(
    "/predict",
    response_model=replies.Predictions,
    responses={200: {"content": {"text/csv": {"schema": {"type": "string"}}}}},
    openapi_extra=openapi.body(PredictBody, csv=True),
)
async def predict(
    query: Annotated[PredictQuery, Query()], service: Service, request: Request
) -> Response:
    """p(y|x) for each row, in the rows' order. With `Accept: text/csv`, as a table."""

    def answer(loaded: Loaded, body: Body) -> Response:
        envelope = envelopes.read(body, PredictBody) if body.is_json else None
        id_columns = [] if query.id_column is None else [query.id_column]
        table = _table(envelope, body, [*loaded.model.encoder.columns, *id_columns])
        ids = table.respelled(id_columns).columns
        if not set(id_columns) <= ids.keys():
            detail = f"The rows lack column {quoted(query.id_column)}. Add it, or drop `id_column`."
            raise Invalid("missing_column", detail)
        prior = loaded.model.prior_for(table, one_statement(query, envelope), query.adapt)
        predictions = outputs.Predictions(
            labels=loaded.model.labels,
            probabilities=loaded.model.probabilities(table, prior),
            explanations=loaded.model.explanations(table, prior) if query.explain else None,
            ids=None if query.id_column is None else as_list(ids[query.id_column]),
        )
        if outputs.prefers_csv(request.headers.get("accept", "")):
            return predictions.as_csv()
        return predictions.as_json(query.model, loaded.number)

    return await _answered(answer, query, service, request, quick=not query.explain)


@router.post("/proportions", openapi_extra=openapi.body(RowsBody, csv=True))
async def estimate_proportions(
    query: Annotated[EstimateQuery, Query()], service: Service, request: Request
) -> replies.Estimate:
    """The label proportions of the rows as one set, with intervals."""

    def answer(loaded: Loaded, body: Body) -> replies.Estimate:
        envelope = envelopes.read(body, RowsBody) if body.is_json else None
        table = _table(envelope, body, loaded.model.encoder.columns)
        estimate = loaded.model.proportions(table, query.confidence, query.method)
        return replies.Estimate(model=query.model, version=loaded.number, **asdict(estimate))

    return await _answered(answer, query, service, request)


async def _answered(
    answer: Callable[[Loaded, Body], Answer],
    query: ServingQuery,
    service: Parts,
    request: Request,
    quick: bool = True,
) -> Answer:
    address = (query.model, query.version)
    async with received(request, service.settings.max_prediction_bytes) as body:
        loaded = service.shelf.find(address) or await run_in_threadpool(service.shelf.load, address)
        if quick and body.size < QUICK_BYTES:
            return answer(loaded, body)
        return await run_in_threadpool(answer, loaded, body)


def _table(envelope: RowsBody | None, body: Body, needed: Collection[str]) -> Table:
    return envelope.table(needed) if envelope else stacked(list(body.tables()))
