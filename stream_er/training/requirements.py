"""What the settings need besides stream-er. This imports no learner, so it can be asked early."""

from importlib.util import find_spec

from stream_er.errors import SettingsError
from stream_er.settings import Settings


def check_requirements(settings: Settings) -> None:
    """Fail now, and not on the day when the store first has enough to learn from."""
    if settings.training.encoder == "siamese":
        require_torch()


def require_torch() -> None:
    if find_spec("torch") is None:
        raise SettingsError(
            "training the Siamese encoder needs PyTorch: install stream-er with its `siamese` "
            'extra, as in `pip install ".[siamese]"`'
        )
