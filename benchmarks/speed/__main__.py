from benchmarks import running, speed
from benchmarks.speed import fitting, serving, startup

running.main(
    speed.__doc__,
    {
        "serving": serving.tables,
        "latency": serving.latency,
        "mail": serving.mail,
        "fitting": fitting.in_process,
        "service": fitting.through_the_service,
        "csv": fitting.large_csv,
        "workers": fitting.two_workers,
        "help": startup.help_text,
    },
)
