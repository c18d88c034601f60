import shutil
from contextlib import contextmanager
from threading import Event, Thread

import pytest
import uvicorn

from meanmap.app.api.application import create_app
from meanmap.app.settings import Settings
from meanmap.app.store import runs
from meanmap.app.worker.supervisor import Supervisor
from tests.support.api import Api
from tests.support.processes import client_of, eventually, free_port


@pytest.fixture
def settings(database_url, request):
    """A test changes them with `@pytest.mark.settings(…)`."""
    changes = getattr(request.node.get_closest_marker("settings"), "kwargs", {})
    return Settings(database_url=database_url, **{"max_prediction_bytes": 100_000, **changes})


@contextmanager
def running(settings):
    """A real server, in a thread of this process so that it starts at once."""
    app = create_app(settings)
    port = free_port()
    server = uvicorn.Server(uvicorn.Config(app, port=port, log_config=None, ws="none"))
    thread = Thread(target=server.run)
    thread.start()
    try:
        eventually(lambda: server.started or not thread.is_alive())
        with client_of(port) as client:
            yield Api(client)
    finally:
        server.should_exit = True
        thread.join()


@pytest.fixture
def api(settings):
    with running(settings) as api:
        yield api


@pytest.fixture(scope="module")
def shared_url(migrated_file, tmp_path_factory):
    return f"sqlite:///{shutil.copy(migrated_file, tmp_path_factory.mktemp('shared'))}"


@pytest.fixture(scope="module")
def shared_api(shared_url):
    """One server for a module of small cases, which spares each the start of a helper process."""
    with running(Settings(database_url=shared_url)) as api:
        yield api


@pytest.fixture
def work(database, settings):
    """Does a worker's job when the test says so: runs the queued fits, each in a real child."""

    def work(order=list):
        with database.reading() as session:
            queued = runs.unfinished(session)
        for version_id in order(queued):
            Supervisor(database, Event(), settings).fit(version_id)

    return work


@pytest.fixture
def fitted(api, work):
    api.upload()
    api.request_fit(target="inbox", kernel="linear")
    work()
    return api
