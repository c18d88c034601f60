import pytest

from tests.support.processes import serving


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    """One server with keys, for the tests that only use it. They are in the group `users`."""
    url = f"sqlite:///{tmp_path_factory.mktemp('shared')}/a.db"
    with serving(url, admin_keys="boss", predict_keys="clerk") as (api, _):
        api.http.headers["Authorization"] = "Bearer boss"
        yield api
