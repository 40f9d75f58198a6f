"""Learning: the starter from the sources, and each later model from a store."""

from stream_er.training.requirements import check_requirements
from stream_er.training.retraining import Proposal, retrain
from stream_er.training.schedule import is_due

__all__ = ["Proposal", "check_requirements", "is_due", "retrain"]
