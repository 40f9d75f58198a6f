"""The report on a store, as one HTML file that has no script and loads nothing."""

from importlib import resources

import jinja2
import numpy as np

from stream_er.engine import View
from stream_er.entities.graph import SCORE_SCALE
from stream_er.queries import summaries
from stream_er.queries.columns import in_words, read_columns
from stream_er.training.logistic import probability

_ENTITIES, _RECORDS = 10, 5  # shown in each list, and of each entity
_SIZE_STARTS = (1, 2, 3, 4, 5, 10, 20, 50, 100, 1000)


def render_report(view: View) -> str:
    sizes = np.unique(view.entities[view.live_rows()], return_counts=True)[1]
    pairs = view.all_pairs()
    chances = probability(pairs["score"][pairs["scored"]] / SCORE_SCALE)
    counts, bounds = np.histogram(chances, 10, range=(0, 1))
    # The columns are weighed by scoring, which an outdated model cannot do.
    columns = [] if view.needs_upgrade else read_columns(view)
    template = resources.files(__package__).joinpath("report.html").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {"count": "{:,}".format, "percent": "{:.0%}".format}
    return environment.from_string(template).render(
        model=view.model,
        records=len(view),
        entities=len(sizes),
        open_reviews=view.open_reviews,
        precision=summaries.expected_precision(view),
        is_unsure=summaries.is_unsure(view),
        sizes=_size_bars(sizes.tolist()),
        scores=[
            (f"{b:.1f} to {b + 0.1:.1f}", int(n)) for b, n in zip(bounds, counts, strict=False)
        ],
        columns=columns,
        lesson=in_words(columns),
        largest=summaries.largest_entities(view, _ENTITIES, _RECORDS),
        weakest=summaries.weakest_entities(view, _ENTITIES, _RECORDS),
    )


def _size_bars(sizes: list[int]) -> list[tuple[str, int]]:
    largest = max(sizes, default=0)
    starts = [start for start in _SIZE_STARTS if start <= largest]
    counts = np.bincount(np.searchsorted(starts, sizes, side="right"), minlength=1)[1:].tolist()
    lasts = [*(start - 1 for start in starts[1:]), largest]
    return [
        (f"{start:,}" if start == last else f"{start:,} to {last:,}", count)
        for start, last, count in zip(starts, lasts, counts, strict=False)
    ]
