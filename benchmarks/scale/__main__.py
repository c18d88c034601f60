"""What more rows buy, and what they cost in time and memory, on one machine and on a cluster."""

from benchmarks import running
from benchmarks.scale import real, service, trees

running.main(
    __doc__,
    {"sizes": service.sizes, "dask": service.on_dask, "real": real.real, "trees": trees.main},
)
