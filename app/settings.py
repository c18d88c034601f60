"""Settings, read from MEANMAP_* environment variables. docs/reference/server.md lists them."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal

from platformdirs import user_data_path
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from meanmap.app.memory import usable_memory
from meanmap.app.startup import StartupError
from meanmap.core.data.images import MAX_PIXELS
from meanmap.core.features.pretrained.choice import DEFAULT_FOR_IMAGES

MIB = 2**20
BYTES_IN_MEMORY = 2 * MIB  # of a body or an upload; more wait on disk
# A prefix that began as a route does could not be told from one that a gateway has stripped.
TOP_ROUTES = {"console", "docs", "evaluate", "feedback", "health", "keys", "metrics", "models"}
TOP_ROUTES |= {"openapi.json", "predict", "preview", "proportions", "v2"}


def _split(keys: object) -> object:
    return (
        [key.strip() for key in keys.split(",") if key.strip()] if isinstance(keys, str) else keys
    )


def _sources(names: object) -> object:
    """An empty variable counts as unset, so it takes a word to allow none."""
    return [] if isinstance(names, str) and names.strip().lower() == "none" else _split(names)


def _prefix(path: str) -> str:
    path = f"/{path.strip('/')}".rstrip("/")
    if not re.fullmatch(r"(/[\w~-][\w.~-]*)*", path, re.ASCII):
        raise ValueError("Give a path such as /ml/meanmap, of letters, digits and -._~")
    if path and (first := path.split("/")[1]) in TOP_ROUTES:
        raise ValueError(f"/{first} is one of meanmap's own routes. Begin with another word")
    return path


def _default_database_url() -> str:
    return f"sqlite:///{user_data_path('meanmap', ensure_exists=True) / 'meanmap.db'}"


Keys = Annotated[list[str], NoDecode, BeforeValidator(_split), Field(repr=False)]


class Limits(BaseModel):
    max_upload_bytes: PositiveInt = 4096 * MIB
    max_prediction_bytes: PositiveInt = 256 * MIB
    max_stream_bytes: PositiveInt = 65_536 * MIB
    max_json_bytes: PositiveInt = 1024 * MIB
    max_json_rows: PositiveInt = 5_000_000
    max_row_bytes: PositiveInt = 128 * MIB
    max_table_row_bytes: PositiveInt = 16 * MIB
    max_helper_bytes: PositiveInt = Field(default_factory=lambda: usable_memory() // 2)
    max_rows: PositiveInt = 50_000_000
    max_prediction_rows: PositiveInt = 2_000_000
    max_columns: PositiveInt = 10_000
    max_image_pixels: PositiveInt = Field(MAX_PIXELS, le=MAX_PIXELS)
    embeddings: Annotated[list[str], NoDecode, BeforeValidator(_sources)] = [DEFAULT_FOR_IMAGES]
    max_labels: PositiveInt = 200
    max_queued_fits: PositiveInt = 100
    max_fit_seconds: PositiveFloat = 6 * 3600
    max_fit_bytes: PositiveInt = Field(default_factory=lambda: usable_memory() * 4 // 5)
    max_scratch_bytes: PositiveInt = 64 * 1024 * MIB
    dask_scheduler: str | None = None
    fit_threads: PositiveInt | None = None  # by default, the cores that are idle
    idle_priority: bool = False
    max_cache_bytes: PositiveInt = 1024 * MIB
    http_timeout: PositiveFloat = 60
    spamd_max_bytes: PositiveInt = 64 * MIB
    spamd_max_connections: PositiveInt = 200
    spamd_timeout: PositiveFloat = 30


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(env_prefix="MEANMAP_", env_ignore_empty=True, frozen=True)

    database_url: str = Field(default_factory=_default_database_url, repr=False)
    admin_keys: Keys = []
    predict_keys: Keys = []
    no_auth: bool = False
    root_path: Annotated[str, AfterValidator(_prefix)] = ""
    log_level: Annotated[
        Literal["DEBUG", "INFO", "WARNING", "ERROR"], BeforeValidator(str.upper)
    ] = "INFO"
    worker_timeout: PositiveFloat = 15  # seconds of silence after which a worker's fit moves on

    @property
    def has_keys(self) -> bool:
        return bool(self.admin_keys or self.predict_keys)


@dataclass(frozen=True)
class Spamd:
    """The `--spamd-*` flags."""

    host: str
    port: int
    model: str
    label: str  # the one that means spam
    threshold: float
    allow_tell: bool = False


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        name, message = str(first["loc"][0]).upper(), first["msg"].removeprefix("Value error, ")
        raise StartupError(f"MEANMAP_{name}: {message}.") from None
