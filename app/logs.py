"""Logs: a JSON object a line, or plain lines on a terminal. They hold no rows and no keys."""

import logging
import os
import sys
import traceback
import warnings
from contextvars import ContextVar
from datetime import UTC, datetime

import orjson

# A request's id and its key's name, which each of its lines has.
request_fields: ContextVar[dict[str, str] | None] = ContextVar("request_fields", default=None)

_audit = logging.getLogger("meanmap.audit")
_audit.setLevel(logging.INFO)


def audit(message: str, /, **fields: object) -> None:
    """Log a change to what is stored, at any level of logging."""
    _audit.info(message, extra={"fields": fields})


def configure(level: str) -> None:
    """Log JSON lines. A record's `extra={"fields": {…}}` become fields of its line."""
    # The logging manual's advice for speed: gather nothing that is not shown.
    logging._srcfile = None
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(plain=sys.stderr.isatty()))
    logging.basicConfig(handlers=[handler])
    for name in ("meanmap", "uvicorn"):
        logging.getLogger(name).setLevel(level)
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # it quotes bodies
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")  # which are no JSON lines
    warnings.filterwarnings("ignore", module="PIL")  # of images that are refused or read anyway


class _Formatter(logging.Formatter):
    def __init__(self, plain: bool) -> None:
        super().__init__()
        self._plain = plain

    def format(self, record: logging.LogRecord) -> str:
        time, fields = datetime.fromtimestamp(record.created, UTC), getattr(record, "fields", {})
        if found := request_fields.get():
            fields = {**found, **fields}
        if record.exc_info and (error := record.exc_info[1]):
            # Not the exception's message, which may quote a row.
            frames = "".join(traceback.format_tb(error.__traceback__))
            fields = {**fields, "exception": type(error).__name__, "traceback": frames}
        if self._plain:
            details = "".join(f" {name}={value!r}" for name, value in fields.items())
            return f"{time:%X} {record.levelname} {record.getMessage()}{details}"
        line = {"time": time, "level": record.levelname, "logger": record.name}
        return orjson.dumps({**line, "message": record.getMessage(), **fields}, str).decode()
