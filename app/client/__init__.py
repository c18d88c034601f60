"""The Python client. It knows only the public HTTP API, and loads neither numpy nor FastAPI."""
