"""Optional settings: one TOML file, with environment overrides."""

from stream_er.settings.sections import Settings

__all__ = ["Settings"]
