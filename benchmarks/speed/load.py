"""Load from wrk."""

import json
import re
import statistics
import subprocess
import time
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.servers import KEY, Server

SCRIPT = """
local bodies, requests, turn = {%(files)s}, {}, 0
function init()
  for i, name in ipairs(bodies) do
    local headers = {["Content-Type"] = "%(type)s", Accept = "%(type)s"}
    headers.Authorization = "Bearer %(key)s"
    local file = io.open(name, "rb")
    requests[i] = wrk.format("POST", nil, headers, file:read("*a"))
    file:close()
  end
end
function request()
  turn = turn %% #requests + 1
  return requests[turn]
end
function done(summary, latency)
  local errors = summary.errors
  print("RESULT", summary.requests, errors.status + errors.read, latency:percentile(99))
end
"""


@dataclass(frozen=True)
class Rate:
    per_second: float
    per_cpu_second: float  # of the server
    p99_ms: float
    peak_mb: float

    @classmethod
    def median(cls, rates: Iterable["Rate"]) -> "Rate":
        return cls(*map(statistics.median, zip(*map(astuple, rates), strict=True)))


def drive(
    server: Server,
    path: str,
    bodies: Sequence[bytes | dict],
    seconds: int,
    connections: int = 4,
    media_type: str = "application/json",
) -> Rate:
    with TemporaryDirectory() as folder:
        files = [Path(folder, str(number)) for number in range(len(bodies))]
        for file, body in zip(files, bodies, strict=True):
            file.write_bytes(body if isinstance(body, bytes) else json.dumps(body).encode())
        listed = ", ".join(json.dumps(str(file)) for file in files)
        values = {"files": listed, "type": media_type, "key": KEY}
        (script := Path(folder, "script.lua")).write_text(SCRIPT % values)
        command = [
            "wrk",
            "-t1",
            f"-c{connections}",
            "--timeout=60",
            "-s",
            script,
            server.url + path,
        ]
        subprocess.run([*command, "-d1"], check=True, capture_output=True)  # to warm up
        time.sleep(1.5)  # for it to finish with that
        before = server.cpu_seconds()
        with server.peak_memory() as peak:
            output = subprocess.check_output([*command, f"-d{seconds}"], text=True)
        used = server.cpu_seconds() - before
    count, errors, p99 = map(float, re.search("RESULT(.*)", output)[1].split())
    assert count, output
    assert not errors, output
    return Rate(count / seconds, count / used, p99 / 1000, peak[0])
