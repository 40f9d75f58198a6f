"""The one engine behind the library, the CLI and the Kafka service. It imports nothing of Kafka.

Callers change a store through a `Driver`, and read it through the driver's `View`.
"""

from stream_er.engine.driver import Driver, RetrainingSchedule
from stream_er.engine.engine import Engine
from stream_er.engine.view import View

__all__ = ["Driver", "Engine", "RetrainingSchedule", "View"]
