"""Training a Siamese network. Only `network` and `fitting` import PyTorch."""

from stream_er.training.siamese.examples import Examples
from stream_er.training.siamese.recipe import Recipe
from stream_er.training.siamese.training import train, train_on_study

__all__ = ["Examples", "Recipe", "train", "train_on_study"]
