import gc
import os
import shutil
from contextlib import closing

import hypothesis
import pytest
from threadpoolctl import threadpool_limits

from meanmap.app.store import schema
from meanmap.app.store.database import Database
from tests.support import postgres

gc.set_threshold(50_000)  # with so many modules loaded, full collections are slow
hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=["too_slow"]
)
hypothesis.settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Nothing may skip in CI. {report.longrepr[2]}"
    return report


def pytest_collection_modifyitems(items):
    """The long ones first, or the run ends with a core idle."""
    items.sort(key=lambda item: item.path.parent.name not in ("end_to_end", "worker"))


def pytest_generate_tests(metafunc):
    """A test runs on both databases, unless it has nothing to do with which one it is."""
    if "engine_name" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("engines")
        metafunc.parametrize("engine_name", marker.args if marker else ["sqlite", "postgres"])


@pytest.fixture(scope="session", autouse=True)
def one_thread_each():
    """Tests run side by side, where threads only contend."""
    with threadpool_limits(1), pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENBLAS_NUM_THREADS", "1")
        patch.setenv("OMP_NUM_THREADS", "1")  # for PyTorch
        yield


@pytest.fixture(scope="session")
def cluster():
    if (binaries := postgres.find_binaries()) is None:
        pytest.skip("Postgres is not installed: found no initdb. On Debian, install postgresql.")
    with postgres.Cluster.running(binaries) as cluster:
        with closing(Database(cluster.create("migrated"))) as database:
            schema.migrate(database)
        yield cluster


@pytest.fixture(scope="session")
def migrated_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("migrated") / "meanmap.db"
    with closing(Database(f"sqlite:///{path}")) as database:
        schema.migrate(database)
    return path


@pytest.fixture
def empty_url(engine_name, request, tmp_path):
    if engine_name == "sqlite":
        return f"sqlite:///{tmp_path / 'empty.db'}"
    return request.getfixturevalue("cluster").create()


@pytest.fixture
def database_url(engine_name, request, tmp_path):
    """A copy of a database that the migrations built."""
    if engine_name == "sqlite":
        return f"sqlite:///{shutil.copy(request.getfixturevalue('migrated_file'), tmp_path)}"
    return request.getfixturevalue("cluster").create(template="migrated")


@pytest.fixture
def database(database_url):
    with closing(Database(database_url)) as database:
        yield database
