"""Every setting, with its type and default."""

from contextlib import suppress
from ipaddress import ip_address
from typing import Annotated, Literal

import msgspec

from stream_er.errors import SettingsError
from stream_er.records import Rules
from stream_er.records.tables import InputSettings
from stream_er.settings.kafka import KafkaSettings
from stream_er.settings.security import repr_hiding


class _Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class StoreSettings(_Section, frozen=True):
    # Records that have not changed for this long are deleted. Unset keeps them.
    retention_days: Annotated[float, msgspec.Meta(gt=0)] | None = None
    # Keep a large store's tables on disk, so that it opens without reading every record.
    save_tables: bool = True


class ModelSettings(_Section, frozen=True):
    # The bundle that a new store starts with. Unset takes the one in the package.
    starter: str | None = None
    # Kinds by column, in place of the inferred ones. "ignored" leaves a column out.
    kinds: dict[str, str] = {}
    # Keep the present model, unless `train` is asked for.
    pinned: bool = False
    # A new model that expects less precision waits for approval.
    min_precision: Annotated[float, msgspec.Meta(gt=0, le=1)] | None = None
    # Every new model waits for approval.
    needs_approval: bool = False


Family = Literal["minhash", "sign_projection", "bucketed_projection"]
HashedVector = Literal["grams", "embedding"]
MAX_BANDS, MAX_ROWS, MIN_WIDTH, MAX_WIDTH = 64, 32, 0.01, 100


class BlockingSettings(_Section, frozen=True):
    family: Family = "minhash"
    vector: HashedVector = "grams"
    # Records meet if all the `rows` hashes of any band agree. Unset, each suits the family.
    bands: Annotated[int, msgspec.Meta(ge=1, le=MAX_BANDS)] | None = None
    rows: Annotated[int, msgspec.Meta(ge=1, le=MAX_ROWS)] | None = None
    # Of a bucketed projection's intervals. Vectors have length 1.
    width: Annotated[float, msgspec.Meta(ge=MIN_WIDTH, le=MAX_WIDTH)] = 2.0

    def __post_init__(self) -> None:
        if self.family == "minhash" and self.vector == "embedding":
            raise ValueError(
                "minhash hashes only grams: for the embedding, set family to sign_projection or "
                "bucketed_projection"
            )


ClassifierName = Literal["network", "trees", "ensemble"]  # "trees" is 0.1.0's name for the default


class TrainingSettings(_Section, frozen=True):
    # How a model adapts where there are no labels.
    method: Literal["profile", "self_training", "instance_weighting", "fellegi_sunter"] = "profile"
    # Folders with labelled sets of your own, to transfer from beside the library's.
    sources: tuple[str, ...] = ()
    # A fastText .bin or .vec file from which the word vectors start.
    word_vectors: str | None = None
    # What embeds records. Training "siamese" needs the extra of that name.
    encoder: Literal["fasttext", "siamese"] = "fasttext"
    classifier: ClassifierName = "network"
    blocking: BlockingSettings = BlockingSettings()


GoldenRule = Literal["most_frequent", "newest", "longest", "source_priority"]


class GoldenSettings(_Section, frozen=True):
    # How an entity's value is chosen for the fields that `fields` does not name.
    default: GoldenRule = "most_frequent"
    fields: dict[str, GoldenRule] = {}
    # The most trusted source first. Those not listed come last.
    source_order: tuple[str, ...] = ()


_Secret = Annotated[str, msgspec.Meta(pattern=r"^[!-~]{16,}\Z")]


def is_loopback(host: str) -> bool:
    """No other name is looked up: what it resolves to may change."""
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host.lower() == "localhost"


class WebSettings(_Section, frozen=True):
    enabled: bool = True  # whether the worker serves; `serve` always does
    host: str = "127.0.0.1"
    port: Annotated[int, msgspec.Meta(ge=0, le=65535)] = 8765  # 0 takes a free one
    # Where other workers reach this one. Unset is `host`, or for 0.0.0.0 the machine's name.
    advertised_host: Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9._:-]+\Z")] | None = None
    token: _Secret | None = None
    max_request_bytes: Annotated[int, msgspec.Meta(ge=1024)] = 1 << 20
    max_connections: Annotated[int, msgspec.Meta(ge=2)] = 400  # well under the usual 1,024 files
    # How long a pair is kept for the reviewer who was given it.
    lease_seconds: Annotated[float, msgspec.Meta(gt=0)] = 600.0

    webhook_url: Annotated[str, msgspec.Meta(pattern=r"^https?://[^\s/]+")] | None = None
    webhook_secret: _Secret | None = None
    # Unset, a request is tried until its alerts are older than `kafka.retention_days`.
    webhook_attempts: Annotated[int, msgspec.Meta(ge=1)] | None = None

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


class Settings(_Section, frozen=True):
    input: InputSettings = InputSettings()
    rules: Rules = Rules()
    store: StoreSettings = StoreSettings()
    model: ModelSettings = msgspec.field(default_factory=ModelSettings)
    training: TrainingSettings = TrainingSettings()
    golden: GoldenSettings = msgspec.field(default_factory=GoldenSettings)
    web: WebSettings = WebSettings()
    kafka: KafkaSettings = msgspec.field(default_factory=KafkaSettings)
