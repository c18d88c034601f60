"""Real `meanmap` processes."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from tests.support.api import Api

MEANMAP = Path(sys.executable).with_name("meanmap")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def client_of(port):
    return httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False)


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


def all_gone(processes):
    def is_gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(is_gone, processes))


def environment(database_url, **settings):
    given = {f"MEANMAP_{name.upper()}": str(value) for name, value in settings.items()}
    return {**os.environ, "MEANMAP_DATABASE_URL": database_url, **given}


def run(database_url, *arguments, **settings):
    return subprocess.run(
        [MEANMAP, *arguments],
        env=environment(database_url, **settings),
        capture_output=True,
        text=True,
        timeout=90,
    )


@dataclass
class Started:
    process: psutil.Popen
    log: Path

    def family(self):
        return [self.process, *self.process.children(recursive=True)]

    def fits(self):
        """The processes that are fitting, which alone lower their priority."""
        with suppress(psutil.NoSuchProcess):
            return [child for child in self.family() if child.nice() > self.process.nice()]
        return []


@contextmanager
def started(database_url, *arguments, **settings):
    with tempfile.NamedTemporaryFile() as log:
        env = environment(database_url, **settings)
        process = psutil.Popen([MEANMAP, *map(str, arguments)], env=env, stdout=log, stderr=log)
        try:
            yield Started(process, Path(log.name))
        finally:
            with suppress(psutil.NoSuchProcess):
                for member in [process, *process.children(recursive=True)]:
                    with suppress(psutil.NoSuchProcess):
                        member.kill()
            process.communicate()
            print(Path(log.name).read_text())  # pytest shows it if the test failed


@contextmanager
def serving(database_url, *arguments, **settings):
    port = free_port()
    with (
        started(database_url, "serve", "--port", port, *arguments, **settings) as server,
        client_of(port) as client,
    ):

        def is_ready():
            assert server.process.poll() is None, "the server exited"
            with suppress(httpx.TransportError):
                return client.get("/health/ready").is_success

        eventually(is_ready)
        yield Api(client), server
