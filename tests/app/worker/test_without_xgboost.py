import importlib.util
from pathlib import Path

import pytest

from tests.support.api import ok
from tests.support.data import mail_rows
from tests.support.processes import serving


@pytest.mark.engines("sqlite")
def test_when_xgboost_cannot_load_a_fit_goes_without_trees_and_says_why(
    database_url, tmp_path, monkeypatch
):
    """The real package, but with a native library that cannot be loaded, as without libomp."""
    (broken := tmp_path / "path/xgboost/lib").mkdir(parents=True)
    for path in Path(importlib.util.find_spec("xgboost").origin).parent.iterdir():
        if path.name != "lib":
            (broken.parent / path.name).symlink_to(path)
    (broken / "libxgboost.so").write_bytes(b"")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "path"))

    with serving(database_url) as (api, _):
        api.upload(30)
        full, linear = (
            api.version(api.request_fit(**options), wait=90)
            for options in ({}, {"kernel": "linear"})
        )
        assert (full["status"], linear["status"]) == ("ready", "ready")
        assert ok(api.predict(mail_rows(1, 1), version=1))["predictions"][0]["label"] == "spam"
    assert "trees" not in str(full["report"]["candidates"])
    warnings = {warning["code"]: warning["message"] for warning in full["report"]["warnings"]}
    assert "libxgboost.so" in warnings["trees_unavailable"]
    assert "trees_unavailable" not in str(linear["report"]["warnings"])
