"""Errors of the service that an operator can act on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import kafka.errors

from stream_er.errors import InputError, StreamErError


class ServiceError(StreamErError):
    """Kafka cannot be reached, or is in a state that is not safe to go on from."""


class AccessError(ServiceError):
    """The brokers refuse something for want of an ACL, so waiting will not help."""


class RegistryError(ServiceError):
    """The Schema Registry gave no definite answer, so the question must be asked again."""


class NewerVersionError(InputError):
    """A message was written by a later release."""


@contextmanager
def explained(
    action: str, denial: Callable[[Exception], str | None] | None = None
) -> Iterator[None]:
    """Turns a kafka-python failure into one line that says what was being done.

    `denial` is `Cluster.denial`, which names the ACL that is missing.
    """
    try:
        yield
    except kafka.errors.KafkaError as error:
        if denial and (reason := denial(error)):
            raise AccessError(f"cannot {action}: {reason}") from error
        raise ServiceError(f"cannot {action}: {' '.join(str(error).split())}") from error


class SupersededError(Exception):
    """What the worker holds in memory is out of date, so it must join the group afresh."""
