"""Feedback: rows whose label a user has corrected."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query

from meanmap.app import replies
from meanmap.app.api import openapi, uploads
from meanmap.app.api.dependencies import State, Upload
from meanmap.app.api.problems import documented
from meanmap.app.api.requests.bags import FeedbackQuery, ForgetQuery
from meanmap.app.api.requests.rows import RowsBody
from meanmap.app.errors import NotFound, TooLarge, Unsupported
from meanmap.app.services import feedback

router = APIRouter(
    prefix="/feedback", tags=["feedback"], responses=documented(NotFound, TooLarge, Unsupported)
)


@router.post("", openapi_extra=openapi.body(RowsBody, tables=True))
def add_feedback(
    query: Annotated[FeedbackQuery, Query()], body: Upload, state: State
) -> replies.Feedback:
    """Adds rows to the bag `feedback/{label}`. A row counts once, with its latest label."""
    read = partial(uploads.feedback, feedback.bag_name(query.label), query, state.settings)
    with uploads.packed(read, body, state.executor) as (new, upload):
        return {**feedback.add(state.backend, query.model, query.label, upload), "notes": new.notes}


@router.post("/forget", openapi_extra=openapi.body(RowsBody, tables=True))
def forget_feedback(
    query: Annotated[ForgetQuery, Query()], body: Upload, state: State
) -> replies.Forgotten:
    """Takes rows out of the feedback, whatever their label."""
    read = partial(uploads.feedback, feedback.bag_name(None), query, state.settings)
    with uploads.packed(read, body, state.executor) as (new, upload):
        count = feedback.forget(state.backend, query.model, upload)
    return {"forgotten": count, "notes": new.notes}
