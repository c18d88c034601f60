"""Serves the web console, which is plain files that call the public API."""

from pathlib import Path
from typing import Any

from fastapi import FastAPI, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

FOLDER = Path(__file__).parents[2] / "console"
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'self'; frame-ancestors 'none'",
    "Cache-Control": "no-cache",  # so that an upgrade never meets half of the old console
}


class _Files(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(HEADERS)
        return response


def install(app: FastAPI, root_path: str) -> None:
    @app.get("/", include_in_schema=False)
    def console() -> Response:
        page = (FOLDER / "index.html").read_text("utf-8")
        if root_path:  # relative addresses would lose a prefix that was typed without its last `/`
            page = page.replace("<head>", f'<head><base href="{root_path}/" />', 1)
        return HTMLResponse(page, headers=HEADERS)

    app.mount("/console", _Files(directory=FOLDER))
