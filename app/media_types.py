"""The forms in which rows travel, which the server and the client share."""

from functools import lru_cache

JSON = "application/json"
JSON_LINES = "application/x-ndjson"
CSV = "text/csv"
TSV = "text/tab-separated-values"
PARQUET = "application/vnd.apache.parquet"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
MESSAGE = "message/rfc822"
MAILBOX = "application/mbox"
MULTIPART = "multipart/form-data"
ZIP = "application/zip"
BINARY = "application/octet-stream"
JPEG, PNG, WEBP, GIF = IMAGES = "image/jpeg", "image/png", "image/webp", "image/gif"
XLS = "application/vnd.ms-excel"
XLSB = "application/vnd.ms-excel.sheet.binary.macroenabled.12"
ODS = "application/vnd.oasis.opendocument.spreadsheet"

BY_SUFFIX = {
    ".csv": CSV,
    ".tsv": TSV,
    ".tab": TSV,
    ".json": JSON,
    ".jsonl": JSON_LINES,
    ".ndjson": JSON_LINES,
    ".parquet": PARQUET,
    ".xlsx": XLSX,
    ".xlsm": XLSX,
    ".eml": MESSAGE,
    ".mbox": MAILBOX,
    ".jpg": JPEG,
    ".jpeg": JPEG,
    ".png": PNG,
    ".webp": WEBP,
    ".gif": GIF,
    ".zip": ZIP,
}
UNSUPPORTED_WORKBOOKS = {".xls": XLS, ".xlsb": XLSB, ".ods": ODS}

# Other names that are in use.
ALIASES = {
    "application/csv": CSV,
    "application/jsonl": JSON_LINES,
    "application/jsonlines": JSON_LINES,
    "application/ndjson": JSON_LINES,
    "application/parquet": PARQUET,
    "application/x-parquet": PARQUET,
    "application/x-zip-compressed": ZIP,
    "image/jpg": JPEG,
}


@lru_cache(64)
def named(content_type: str) -> str:
    """Return the media type that a header's value names, without its parameters."""
    stated = content_type.partition(";")[0].strip().lower()
    return ALIASES.get(stated, stated)
