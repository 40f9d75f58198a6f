"""Optional settings: one TOML file, with environment overrides."""

from stream_er.settings.loading import load_settings
from stream_er.settings.sections import Settings

__all__ = ["Settings", "load_settings"]
