"""Errors that only a server has."""

from stream_er.errors import StreamErError


class UnavailableError(StreamErError):
    """The request may well succeed later."""


class ListenError(StreamErError):
    """The address cannot be listened on."""
