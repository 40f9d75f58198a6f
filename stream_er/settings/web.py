"""The `[web]` section."""

from contextlib import suppress
from ipaddress import ip_address
from typing import Annotated

import msgspec

from stream_er.errors import SettingsError
from stream_er.settings.security import repr_hiding

_Secret = Annotated[str, msgspec.Meta(pattern=r"^[!-~]{16,}\Z")]


def is_loopback(host: str) -> bool:
    """No other name is looked up: what it resolves to may change."""
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host.lower() == "localhost"


class WebSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    enabled: bool = True  # whether the worker serves; `serve` always does
    host: str = "127.0.0.1"
    port: Annotated[int, msgspec.Meta(ge=0, le=65535)] = 8765  # 0 takes a free one
    token: _Secret | None = None
    max_request_bytes: Annotated[int, msgspec.Meta(ge=1024)] = 1 << 20
    # How long a pair is kept for the reviewer who was given it.
    lease_seconds: Annotated[float, msgspec.Meta(gt=0)] = 600.0

    webhook_url: Annotated[str, msgspec.Meta(pattern=r"^https?://[^\s/]+")] | None = None
    webhook_secret: _Secret | None = None
    webhook_attempts: Annotated[int, msgspec.Meta(ge=1)] = 12

    def __repr__(self) -> str:
        return repr_hiding(self, "token", "webhook_secret", "webhook_url")

    def __post_init__(self) -> None:
        if self.token is None and not is_loopback(self.host):
            raise SettingsError(
                f"web.host {self.host!r} is not a loopback address, so it needs a token: "
                "set web.token or STREAM_ER_WEB__TOKEN"
            )
        if self.webhook_url and not self.webhook_secret:
            raise SettingsError("web.webhook_url needs web.webhook_secret, to sign with")
