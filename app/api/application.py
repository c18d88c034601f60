"""Assembles the HTTP application."""

import gc
import signal
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from importlib.metadata import version

from fastapi import FastAPI
from threadpoolctl import threadpool_limits

from meanmap.app import logs
from meanmap.app.api import openapi, problems
from meanmap.app.api.dependencies import AppState
from meanmap.app.api.executor import RequestExecutor
from meanmap.app.api.middleware import RequestMiddleware
from meanmap.app.api.routes import (
    aggregates,
    bags,
    console,
    crosstabs,
    drift,
    feedback,
    health,
    keys,
    models,
    open_inference,
    predictions,
    previews,
    reference,
    transfers,
    versions,
)
from meanmap.app.api.shortcut import prediction_shortcut
from meanmap.app.processes import noticing_signals, when_parent_dies
from meanmap.app.services.backend import Backend
from meanmap.app.settings import Settings, read_settings
from meanmap.app.store import schema
from meanmap.app.store.database import Database

DESCRIPTION = """
Learns a classifier from **bags** of rows and each bag's label proportions.

Upload bags to a **model** and fit it. Each fit makes an immutable **version**, and the active one
answers `/predict` and `/proportions`.
"""


def create_app(settings: Settings) -> FastAPI:
    logs.configure(settings.log_level)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, AppState]]:
        # Requests are the parallelism here. BLAS threads would wait on cores that a fit holds.
        with closing(Database(settings.database_url)) as database, threadpool_limits(1):
            schema.require_current(database)
            backend = Backend.of(settings, database)
            executor = RequestExecutor(settings)
            with backend.keys.kept_fresh(), backend.serving(), closing(executor):
                yield {"meanmap": AppState(settings, backend, executor, noticing_signals())}

    app = FastAPI(
        title="meanmap",
        version=version("meanmap"),
        description=DESCRIPTION,
        lifespan=lifespan,
        servers=[{"url": settings.root_path}] if settings.root_path else None,
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # ours does those
        generate_unique_id_function=lambda route: route.name,
        # Clients fold `bags/..` into `/models/NAME/`, which must not lead on to the model itself.
        redirect_slashes=False,
    )
    for routes in (
        predictions,
        bags,
        aggregates,
        feedback,
        previews,
        versions,
        crosstabs,
        drift,
        transfers,
        models,
        keys,
        open_inference,
        health,
    ):
        app.include_router(routes.router)
    console.install(app, settings.root_path)
    reference.install(app, settings.root_path)
    app.add_middleware(prediction_shortcut)
    app.add_middleware(RequestMiddleware, settings)
    problems.install(app)
    openapi.install(app)
    return app


def served_app() -> FastAPI:
    """Return the application for one process of `meanmap serve`."""
    when_parent_dies(lambda: signal.raise_signal(signal.SIGTERM))
    sys.setswitchinterval(0.0005)  # so that a thread that reads an upload soon gives way
    tempfile.gettempdir()  # chosen once, by a trial write, which would fail on a disk that is full
    app = create_app(read_settings())
    gc.freeze()  # or each full collection would walk every module, and stall a request
    return app
