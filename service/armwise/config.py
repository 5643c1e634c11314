"""The service's settings. Each is read from the environment variable ARMWISE_<NAME>."""

from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from armwise.errors import CannotStart

MEGABYTE = 2**20


def _split(given: str | list[str]) -> list[str]:
    return [key.strip() for key in given.split(",") if key.strip()] if isinstance(given, str) else given


KeyList = Annotated[list[str], NoDecode, BeforeValidator(_split), Field(repr=False)]


class Config(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ARMWISE_", env_ignore_empty=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    workers: int = Field(1, ge=1)
    redis_url: str | None = Field(None, repr=False)
    redis_replicas: int | None = Field(None, ge=0)
    """How many of Redis's replicas must have a reward. By default, the most that its primary has had."""
    data_dir: Path = Path("armwise-data")
    api_key: KeyList = []
    admin_key: KeyList = []
    log_megabytes: float = Field(16, ge=0)
    """How much of its settled log each experiment keeps."""
    store_megabytes: int = Field(1024, ge=4)
    """The embedded store's memory limit."""

    @property
    def has_keys(self) -> bool:
        return bool(self.api_key or self.admin_key)


def load_config(**options: Any) -> Config:
    """From the environment, except for the options that are given and not None."""
    try:
        return Config(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        raise CannotStart(f"ARMWISE_{str(first['loc'][0]).upper()} or its option: {first['msg']}.") from None


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
