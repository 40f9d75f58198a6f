"""The `[kafka.security]` section, and text that must not be shown."""

from typing import Annotated, Literal

import msgspec

_Text = Annotated[str, msgspec.Meta(min_length=1)]
_TLS_KEYS = ("ca_file", "certificate_file", "key_file", "key_password")
_SASL_KEYS = ("username", "password")


class Secret(str):
    """Hidden in the repr of whatever holds it, such as the options that kafka-python logs."""

    def __repr__(self) -> str:
        return "<secret>"


def repr_hiding(section: msgspec.Struct, *secrets: str) -> str:
    """A section holds plain text, as msgspec cannot encode a `Secret` for another process."""
    values = msgspec.structs.asdict(section)
    values |= {key: Secret() for key in secrets if values[key]}
    shown = ", ".join(f"{key}={value!r}" for key, value in values.items())
    return f"{type(section).__name__}({shown})"


class SecuritySettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    protocol: Literal["plaintext", "ssl", "sasl_plaintext", "sasl_ssl"] = "plaintext"

    ca_file: _Text | None = None  # unset trusts the system's authorities
    verify_host_name: bool = True  # the certificate itself is always verified
    certificate_file: _Text | None = None  # ours, for mutual TLS
    key_file: _Text | None = None  # unset if the key is in `certificate_file`
    key_password: _Text | None = None

    mechanism: Literal["plain", "scram-sha-256", "scram-sha-512", "aws-msk-iam"] = "scram-sha-512"
    username: _Text | None = None
    password: _Text | None = None
    aws_region: Annotated[str, msgspec.Meta(pattern=r"^[a-z0-9-]+\Z")] | None = None  # MSK's

    def __post_init__(self) -> None:
        # Ignoring these would leave someone believing that the connection is protected.
        unused = (() if self.uses_tls else _TLS_KEYS) + (() if self.uses_sasl else _SASL_KEYS)
        for key in unused:
            if getattr(self, key):
                raise ValueError(f"the protocol {self.protocol} does not use {key}: set protocol")
        if self.mechanism == "aws-msk-iam":
            if self.protocol != "sasl_ssl" or not self.aws_region or self.username or self.password:
                raise ValueError("aws-msk-iam needs sasl_ssl and aws_region, and takes no password")
        elif self.aws_region:
            raise ValueError(f"the mechanism {self.mechanism} does not use aws_region")
        elif self.uses_sasl and not (self.username and self.password):
            raise ValueError(f"the protocol {self.protocol} needs a username and a password")
        if (self.key_file or self.key_password) and not self.certificate_file:
            raise ValueError("a key needs its certificate_file")

    def __repr__(self) -> str:
        return repr_hiding(self, "password", "key_password")

    @property
    def uses_tls(self) -> bool:
        return self.protocol.endswith("ssl")

    @property
    def uses_sasl(self) -> bool:
        return self.protocol.startswith("sasl")
