"""The forms in which rows travel, which the server and the client share."""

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

BY_SUFFIX = {
    ".csv": CSV,
    ".tsv": TSV,
    ".tab": TSV,
    ".json": JSON,
    ".jsonl": JSON_LINES,
    ".ndjson": JSON_LINES,
    ".parquet": PARQUET,
    ".xlsx": XLSX,
    ".eml": MESSAGE,
    ".mbox": MAILBOX,
}

# Other names that are in use.
ALIASES = {
    "application/csv": CSV,
    "application/jsonl": JSON_LINES,
    "application/jsonlines": JSON_LINES,
    "application/ndjson": JSON_LINES,
    "application/parquet": PARQUET,
    "application/x-parquet": PARQUET,
}
