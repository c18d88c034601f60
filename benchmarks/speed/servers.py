"""Servers on loopback, and what their processes use."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from threading import Event, Thread

import httpx
import psutil

from meanmap import Client
from tests.support.processes import MEANMAP, free_port

KEY = "benchmark"


@dataclass(frozen=True)
class Server:
    process: psutil.Popen
    url: str

    def family(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    def cpu_seconds(self) -> float:
        """Of it and its descendants, those that have ended included."""
        total = 0.0
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
        return total

    @contextmanager
    def peak_memory(self) -> Iterator[list[float]]:
        """The largest sum of its processes' resident sizes, in MB, sampled 20 times a second."""
        peak, done = [0.0], Event()

        def sample() -> None:
            while not done.wait(0.05):
                with suppress(psutil.NoSuchProcess):
                    peak[0] = max(peak[0], sum(p.memory_info().rss for p in family) / 1e6)
                if time.monotonic() % 0.5 < 0.1:
                    family[:] = self.family()

        family = self.family()
        (sampler := Thread(target=sample)).start()
        try:
            yield peak
        finally:
            done.set()
            sampler.join()

    def client(self) -> Client:
        return Client(self.url, KEY, timeout=None)


@contextmanager
def running(
    command: list, port: int | None = None, probe: str = "/", **env: object
) -> Iterator[Server]:
    env = os.environ | {name: str(value) for name, value in env.items()}
    process = psutil.Popen(
        list(map(str, command)), env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    try:
        server = Server(process, f"http://127.0.0.1:{port}")
        while port and not _answers(server.url + probe):
            assert process.poll() is None, f"{command[0]} exited"
            time.sleep(0.2)
        yield server
    finally:
        process.terminate()
        process.wait()


@contextmanager
def meanmap(database_url: str | None = None, **env: object) -> Iterator[tuple[Server, dict]]:
    """The API, with keys on and no worker, and the settings for one."""
    with TemporaryDirectory() as folder:
        env |= {"MEANMAP_DATABASE_URL": database_url or f"sqlite:///{folder}/a.db"}
        command = [MEANMAP, "serve", "--no-worker", "--port", port := free_port()]
        with running(command, port, "/health/ready", MEANMAP_ADMIN_KEYS=KEY, **env) as server:
            yield server, env


def _answers(url: str) -> bool:
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False
