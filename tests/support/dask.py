"""A real Dask cluster on loopback."""

import os
import subprocess
import sys
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest

from tests.support.processes import free_port

needs_dask = pytest.mark.skipif(not find_spec("distributed"), reason="needs `make dask`")

LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@dataclass
class DaskCluster:
    address: str
    folder: str
    processes: list = field(default_factory=list)  # the scheduler, and then the workers

    @classmethod
    @contextmanager
    def running(cls, worker_count):
        with TemporaryDirectory() as folder:
            cluster = cls(f"tcp://127.0.0.1:{(port := free_port())}", folder)
            try:
                cluster._start("scheduler", "--port", str(port))
                for _ in range(worker_count):
                    cluster._start("worker", cluster.address, "--nthreads", "1", "--no-nanny")
                with cluster.client() as client:
                    client.wait_for_workers(worker_count, 90)
                yield cluster
            finally:
                for process in cluster.processes:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
                    process.wait()

    def client(self):
        from distributed import Client

        return Client(self.address, timeout=60, set_as_default=False)

    def _start(self, *arguments):
        threads = dict.fromkeys(
            ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"], "1"
        )
        env = os.environ | threads | {"DASK_TEMPORARY_DIRECTORY": self.folder}
        command = [Path(sys.executable).with_name("dask"), *arguments, *LOCAL]
        self.processes.append(psutil.Popen(command, env=env, stderr=subprocess.DEVNULL))
