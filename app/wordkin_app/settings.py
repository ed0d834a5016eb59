"""The settings of the server and the worker. Each is also a `WORDKIN_*` variable."""

import os
import secrets
from contextlib import suppress
from functools import cached_property
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path
from typing import Any, Literal, Self

from filelock import FileLock
from pydantic import ByteSize, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from wordkin.config import bad_input
from wordkin.errors import BadInput, NotFound
from wordkin.store.registry import API_KEY, REF, Store
from wordkin.system.disk import replacing

GRACE = 17  # seconds that open requests get after SIGTERM, so that the server is gone within 20
_KEY_OVERRULED = f"{API_KEY}.overruled"  # marks a kept key that the server was last started without


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="WORDKIN_", env_ignore_empty=True, frozen=True)

    models: Path = Path("models")
    corpora: Path = Path("corpora")
    host: str = "127.0.0.1"
    port: int = Field(8000, ge=1, le=65535)
    workers: int = Field(1, ge=1, le=256)
    no_trainer: bool = False
    demo: bool = False
    backup_to: str | None = None
    follow: str | None = None
    default_model: str = Field("default", pattern=f"^{REF}$")
    api_key: SecretStr | None = None
    read_key: SecretStr | None = None
    public_reads: bool = False
    public_fields: str = ""  # parted by commas
    embed_placeholders: bool = False
    database_url: SecretStr | None = None
    cached_versions: int = Field(8, ge=1)
    max_queue: int = Field(100, ge=1)
    max_body: ByteSize = ByteSize(32 * 10**6)
    max_upload: ByteSize = ByteSize(50 * 10**9)
    body_timeout: float = Field(30, gt=0)
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @classmethod
    def from_flags(cls, **flags: Any) -> Self:
        """Flags overrule the environment, and are put into it, so that child processes get the same settings."""
        os.environ.update(
            {f"WORDKIN_{name.upper()}": str(v) for name, v in flags.items() if v is not None and v is not False}
        )
        try:
            return cls()
        except ValidationError as error:
            raise bad_input(error.errors()) from None

    @cached_property
    def store(self) -> Store:
        return Store(self.models)

    @property
    def needs_key(self) -> bool:
        return bool(self.api_key or self.read_key or self.public_reads) or not is_loopback(self.host)

    def admin_key(self) -> str:
        """`WORDKIN_API_KEY`, or else one that is made once and kept beside the models."""
        if self.api_key:
            return self.api_key.get_secret_value()
        if self.follow:
            raise BadInput("A replica gets no key from its backup. Set WORDKIN_API_KEY.")
        path = self.store.root / API_KEY
        if not (path.exists() and path.read_text().strip()):
            if self.store.is_read_only:
                raise BadInput("The store is read-only, so no key can be kept in it. Set WORDKIN_API_KEY.")
            with FileLock(path.with_suffix(".lock")):
                if not (path.exists() and path.read_text().strip()):
                    with replacing(path, mode=0o600) as file:
                        file.write(secrets.token_hex(24).encode())
        return path.read_text().strip()

    def note_key_in_use(self) -> None:
        """For `existing_key`, which may run where the server's variables are not set."""
        mark = self.store.root / _KEY_OVERRULED
        with suppress(OSError):  # the store may be read-only
            if self.api_key and (self.store.root / API_KEY).exists():
                mark.touch()
            else:
                mark.unlink(missing_ok=True)

    def existing_key(self) -> str:
        """As `admin_key`, but it makes none: a server that is running would refuse that one."""
        if self.api_key:
            return self.api_key.get_secret_value()
        root = self.models.absolute()
        if (root / _KEY_OVERRULED).exists():
            raise NotFound(f"The server of {root} was started with WORDKIN_API_KEY, and takes that key alone.")
        if not ((root / API_KEY).exists() and (key := (root / API_KEY).read_text().strip())):
            raise NotFound(
                f"{root} holds no key. A server makes one when it starts, unless it needs none or is given "
                "WORDKIN_API_KEY. If its store is elsewhere, name it with --models."
            )
        return key


def plain_address(host: str) -> IPv4Address | IPv6Address:
    """`::ffff:127.0.0.1` is `127.0.0.1`."""
    address = ip_address(host)
    return getattr(address, "ipv4_mapped", None) or address


def is_loopback(host: str) -> bool:
    try:
        return plain_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"
