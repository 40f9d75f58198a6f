"""Errors that a user can act on. Each message is one line that names the cause."""


class StreamErError(Exception):
    """Base class: the CLI prints these without a traceback."""


class InputError(StreamErError):
    """A record, message or file cannot be used."""


class SettingsError(StreamErError):
    """A setting is unknown or has a wrong value."""


class StoreError(StreamErError):
    """A store is missing, locked, damaged or from a newer release."""


class ModelError(StreamErError):
    """A model bundle is corrupt or incompatible."""


class OutdatedModelError(ModelError):
    """A model is for features that this release no longer computes."""


class NewerModelError(ModelError):
    """A model is from a later release."""


class UnknownRecordError(StreamErError):
    """The store holds no such record or entity."""


class ContradictionError(StreamErError):
    """A judgement cannot hold with those already in force."""


class UnavailableError(StreamErError):
    """A server cannot answer now, and may well do so later."""


class ListenError(StreamErError):
    """A server cannot listen on its address."""
