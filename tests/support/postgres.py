"""A throw-away Postgres cluster on loopback, from the system's binaries."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psycopg

from tests.support.processes import free_port


def find_binaries():
    candidates = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    return next((Path(path).resolve().parent for path in candidates if path), None)


def execute(url, *statements):
    with psycopg.connect(url, autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement)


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

    def create(self, name=None, template="template0", options=""):
        name = name or f"test_{uuid.uuid4().hex}"
        execute(self.url("postgres"), f"CREATE DATABASE {name} TEMPLATE {template} {options}")
        return self.url(name)

    def restore(self, dump):
        url = self.create()
        command = [self.binaries / "pg_restore", "--no-owner", "--single-transaction", "-d", url]
        subprocess.run([*command, dump], check=True)
        return url

    def dump(self, url, path):
        subprocess.run([self.binaries / "pg_dump", "--format=custom", "-f", path, url], check=True)

    def url(self, name):
        return f"postgresql://test@127.0.0.1:{self.port}/{name}"

    def run(self, program, *arguments):
        command = [self.binaries / program, "-D", "data", *arguments]
        subprocess.run(
            command, cwd=self.folder, user=self.user, check=True, stdout=subprocess.DEVNULL
        )
