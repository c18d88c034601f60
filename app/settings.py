"""Settings, read from MEANMAP_* environment variables."""

from platformdirs import user_data_path
from pydantic import Field, PositiveFloat, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict


def _default_database_url() -> str:
    return f"sqlite:///{user_data_path('meanmap', ensure_exists=True) / 'meanmap.db'}"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="MEANMAP_", env_ignore_empty=True, frozen=True)

    database_url: str = Field(default_factory=_default_database_url, repr=False)
    max_upload_bytes: PositiveInt = 4 * 2**30
    max_prediction_bytes: PositiveInt = 256 * 2**20
    worker_timeout: PositiveFloat = 15  # seconds of silence after which a worker's fit moves on
