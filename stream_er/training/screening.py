"""Learning how unlike a record's best candidate can be, and still be its duplicate."""

import numpy as np

from stream_er.blocking.screen import Screen
from stream_er.models.classifier import Classifier
from stream_er.training.study import Study

_MIN_EXAMPLES = 1000
_LOST_SHARE = 0.002


def learn_screen(study: Study, classifier: Classifier) -> Screen:
    cosines = study.vectors["gram_cosine"][classifier.log_odds(study.vectors) > 0]
    if len(cosines) < _MIN_EXAMPLES:
        return Screen()
    return Screen(float(np.quantile(cosines, _LOST_SHARE)))
