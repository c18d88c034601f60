"""Takes the lines of a streamed prediction, and writes the file that they carry."""

import base64
import json
from collections.abc import Callable
from typing import IO

from meanmap.app import replies
from meanmap.app.client.errors import ServiceError

Answered = Callable[[float, int], object]  # the share of the file that is read, and the rows


class Receiver:
    def __init__(self, file: IO[bytes], progress: Answered | None) -> None:
        self._file, self._start, self._progress = file, file.tell(), progress
        self._summary: replies.PredictionSummary | None = None

    def take(self, line: str) -> None:
        try:
            event = json.loads(line or "{}")
        except ValueError:  # the connection ended within the line, so no summary will follow
            return
        match event:
            case {"version": _}:  # the first line, also of a second attempt
                self.discard()
            case {"content": content, "progress": progress, "row_count": row_count}:
                self._file.write(base64.b64decode(content))
                if self._progress:
                    self._progress(progress, row_count)
            case {"error": {"code": code, "detail": detail, "status": status}}:
                raise ServiceError(code, detail, status)
            case {"summary": summary}:
                self._summary = summary

    def discard(self) -> None:
        self._file.truncate(self._file.seek(self._start))

    def summary(self) -> replies.PredictionSummary:
        if self._summary is None:
            raise ServiceError("unreachable", "The answer broke off before its end. Try again.")
        return self._summary
