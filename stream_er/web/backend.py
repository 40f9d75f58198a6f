"""What the app needs of whatever holds the store."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Literal, TypeVar

import msgspec

from stream_er.engine import Engine
from stream_er.records import Judgement, Record, RecordKey
from stream_er.settings import Settings
from stream_er.web.activity import Activity

T = TypeVar("T")


class Training(msgspec.Struct, frozen=True):
    running: bool = False
    note: str = ""  # what came of the last request


class Backend(ABC):
    """A write is durable when it returns. It gives whether reads see it yet."""

    mode: Literal["local", "kafka"]

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.activity = Activity()
        self.training = Training()

    @abstractmethod
    async def read(self, query: Callable[[Engine], T]) -> T:
        """Run a query on the engine's thread, over committed state."""

    @abstractmethod
    async def put(self, records: Sequence[Record]) -> bool: ...

    @abstractmethod
    async def delete(self, key: RecordKey) -> bool: ...

    @abstractmethod
    async def judge(self, judgements: Sequence[Judgement]) -> bool: ...

    @abstractmethod
    async def pin(self, bundle: bytes) -> bool:
        """Switch to this model, and stop adapting unasked."""

    @abstractmethod
    async def retrain(self) -> None:
        """Lift any pin, and have a model trained in the background."""

    @abstractmethod
    async def lag(self) -> int:
        """The writes that are accepted but not applied. Raises if none could be accepted now."""
