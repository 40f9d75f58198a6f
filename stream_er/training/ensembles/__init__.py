"""Resampling and ensemble selection. docs/methods.md has the formulas."""

from stream_er.training.ensembles.building import Examples, fit_ensemble

__all__ = ["Examples", "fit_ensemble"]
