"""How the service's processes share a machine's cores."""

import os
import sys

import psutil
from threadpoolctl import threadpool_info, threadpool_limits

NICENESS = 10


def step_back(threads: int, idle_priority: bool) -> None:
    """Lower this process's priority and limit its threads, so that predictions come first."""
    os.nice(NICENESS)
    if idle_priority and sys.platform == "linux":
        # However nice a process is, a request may wait for the scheduler's next tick to stop it.
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    threadpool_limits(threads)
    os.environ["OMP_NUM_THREADS"] = str(threads)  # for PyTorch, which is loaded later if at all


def idle_cores() -> int:
    """Threads beyond these would only take turns with other processes' work."""
    allowed = max((library["num_threads"] for library in threadpool_info()), default=1)
    idle = sum(100 - busy for busy in psutil.cpu_percent(0.1, percpu=True)) / 100
    return max(1, min(round(idle), int(allowed)))
