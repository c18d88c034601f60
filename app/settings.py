"""Settings, read from MEANMAP_* environment variables."""

from platformdirs import user_data_path
from pydantic import Field, PositiveFloat, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from meanmap.app.errors import StartupError


def _default_database_url() -> str:
    return f"sqlite:///{user_data_path('meanmap', ensure_exists=True) / 'meanmap.db'}"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="MEANMAP_", env_ignore_empty=True, frozen=True)

    database_url: str = Field(default_factory=_default_database_url, repr=False)
    max_upload_bytes: PositiveInt = 4 * 2**30
    max_prediction_bytes: PositiveInt = 256 * 2**20
    worker_timeout: PositiveFloat = 15  # seconds of silence after which a worker's fit moves on
    spamd_max_bytes: PositiveInt = 64 * 2**20
    spamd_max_connections: PositiveInt = 200
    spamd_timeout: PositiveFloat = 30


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        raise StartupError(f"MEANMAP_{str(first['loc'][0]).upper()}: {first['msg']}.") from None
