"""A throw-away Postgres cluster on loopback, from the system's binaries."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psycopg

from tests.support.processes import free_port


def find_binaries():
    candidates = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    return next((Path(path).resolve().parent for path in candidates if path), None)


@dataclass
class Cluster:
    binaries: Path
    folder: str
    port: int
    user: str | None

    @classmethod
    @contextmanager
    def running(cls, binaries):
        user = "nobody" if os.geteuid() == 0 else None  # Postgres refuses to run as root
        with tempfile.TemporaryDirectory() as folder:
            if user:
                shutil.chown(folder, user)
            cluster = cls(binaries, folder, free_port(), user)
            cluster.run("initdb", "-U", "test", "-A", "trust", "-E", "UTF8", "--locale=C", "-N")
            cluster.start()
            try:
                yield cluster
            finally:
                cluster.stop()

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self.folder} -F"
        self.run("pg_ctl", "start", "--wait", "--log=log", f"--options={options}")

    def stop(self):
        self.run("pg_ctl", "stop", "--wait", "--mode=fast")

    def create(self, name, template="template0"):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)

    def url(self, name):
        return f"postgresql://test@127.0.0.1:{self.port}/{name}"

    def run(self, program, *arguments):
        command = [self.binaries / program, "-D", "data", *arguments]
        subprocess.run(
            command, cwd=self.folder, user=self.user, check=True, stdout=subprocess.DEVNULL
        )
