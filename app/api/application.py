"""Assembles the HTTP application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from importlib.metadata import version

from fastapi import FastAPI
from threadpoolctl import threadpool_limits

from meanmap.app.api import openapi, problems
from meanmap.app.api.dependencies import Parts
from meanmap.app.api.routes import bags, health, models, predictions, versions
from meanmap.app.processes import configure_logging
from meanmap.app.serving import Shelf
from meanmap.app.settings import Settings
from meanmap.app.store import schema
from meanmap.app.store.database import Database
from meanmap.app.store.queue import FitQueue

DESCRIPTION = """
Learns a classifier from **bags** of rows and each bag's label proportions.

Upload bags to a **model** and fit it. Each fit makes an immutable **version**, and the active one
answers `/predict` and `/proportions`.
"""


def create_app(settings: Settings | None = None) -> FastAPI:
    settings = settings or Settings()
    configure_logging()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Parts]]:
        # Requests are the parallelism here. BLAS threads would wait on cores that a fit holds.
        with closing(Database(settings.database_url)) as database, threadpool_limits(1):
            schema.require_current(database)
            shelf = Shelf(database)
            with shelf.kept_fresh():
                yield {"parts": Parts(settings, database, FitQueue(database), shelf)}

    app = FastAPI(
        title="meanmap",
        version=version("meanmap"),
        description=DESCRIPTION,
        lifespan=lifespan,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        # Clients fold `bags/..` into `/models/NAME/`, which must not lead on to the model itself.
        redirect_slashes=False,
    )
    for routes in (predictions, bags, versions, models, health):
        app.include_router(routes.router)
    problems.install(app)
    openapi.install(app)
    return app
