"""The `[kafka.security]` section."""

from typing import Literal

import msgspec


class SecuritySettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    protocol: Literal["plaintext"] = "plaintext"
