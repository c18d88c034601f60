"""What we are measured against: MLServer, and FastAPI with and without scikit-learn."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import joblib
import numpy as np
from fastapi import FastAPI
from pydantic import BaseModel

from benchmarks.speed.servers import Server, running
from tests.support.processes import free_port

MLSERVER_PATH = "/v2/models/linear/infer"


class Rows(BaseModel):
    rows: list[list[float]]


def plain_app() -> FastAPI:
    app, model = FastAPI(), joblib.load(os.environ["MODEL_FILE"])

    @app.post("/predict")
    async def predict(body: Rows) -> dict:
        return {"probabilities": model.predict_proba(np.array(body.rows)).tolist()}

    @app.post("/empty")
    async def empty() -> dict:
        return {}

    return app


def plain(model_file: Path) -> AbstractContextManager[Server]:
    uvicorn = [sys.executable, "-m", "uvicorn", "--factory", f"{__name__}:{plain_app.__name__}"]
    command = [*uvicorn, "--no-access-log", "--port", port := free_port()]
    return running(command, port, "/docs", MODEL_FILE=model_file, OPENBLAS_NUM_THREADS=1)


@contextmanager
def mlserver(program: Path, model_file: Path) -> Iterator[Server]:
    settings = {"host": "127.0.0.1", "parallel_workers": 0, "debug": False, "tracing_server": None}
    settings |= {name: free_port() for name in ("http_port", "grpc_port", "metrics_port")}
    folder = model_file.parent
    settings["metrics_dir"] = settings["environments_dir"] = str(folder)
    model = {"name": "linear", "implementation": "mlserver_sklearn.SKLearnModel"}
    (folder / "settings.json").write_text(json.dumps(settings))
    (folder / "model-settings.json").write_text(
        json.dumps(model | {"parameters": {"uri": str(model_file)}})
    )
    with running(
        [program, "start", folder],
        settings["http_port"],
        "/v2/models/linear/ready",
        OPENBLAS_NUM_THREADS=1,
    ) as server:
        yield server


def for_mlserver(rows: np.ndarray) -> dict:
    tensor = {"name": "x", "shape": rows.shape, "datatype": "FP64", "data": rows.ravel().tolist()}
    return {"inputs": [tensor], "outputs": [{"name": "predict_proba"}]}
