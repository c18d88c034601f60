"""nginx and PgBouncer on loopback, from the system's binaries, with no configuration but ours."""

import os
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.processes import eventually, free_port
from tests.support.programs import required

USER = "nobody" if os.geteuid() == 0 else None  # PgBouncer refuses to run as root


@contextmanager
def nginx(servers, port):
    """`servers` are the blocks for `http { … }`, of which one listens on `port`."""
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    paths = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    settings = f"""
        daemon off; master_process off; pid nginx.pid; events {{}}
        http {{ access_log off; {paths} {servers} }}
    """
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "nginx.conf").write_text(settings)
        command = [required("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        with _listening(command, port):
            yield


@contextmanager
def pgbouncer(cluster):
    """Yields its port. Each transaction gets the session that has been idle the longest."""
    port = free_port()
    settings = f"""[databases]
* = host=127.0.0.1 port={cluster.port} user=test
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
server_round_robin = 1
min_pool_size = 4
"""
    with tempfile.NamedTemporaryFile("w", suffix=".ini") as file:
        Path(file.name).write_text(settings)
        Path(file.name).chmod(0o644)
        with _listening([required("pgbouncer"), "--quiet", file.name], port, user=USER):
            yield port


@contextmanager
def _listening(command, port, **options):
    def answers():
        assert process.poll() is None, f"{command[0]} exited"
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen(command, **options) as process:
        try:
            eventually(answers)
            yield
        finally:
            process.kill()
