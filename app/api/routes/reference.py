"""Serves the API reference: Swagger UI, from this host alone."""

from fastapi import FastAPI, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.staticfiles import StaticFiles


def install(app: FastAPI, root_path: str) -> None:
    @app.get("/docs", include_in_schema=False)
    def reference() -> Response:
        return get_swagger_ui_html(
            title="meanmap API",
            openapi_url=f"{root_path}/openapi.json",
            swagger_js_url=f"{root_path}/docs/swagger-ui-bundle.js",
            swagger_css_url=f"{root_path}/docs/swagger-ui.css",
            swagger_favicon_url=f"{root_path}/console/icon.svg",
        )

    app.mount("/docs", StaticFiles(packages=[("fastapi_offline", "static")]))
