"""One score from several signals."""

import numpy as np

from memory_tools.ranking.keywords import Scores


def fuse(similarities: Scores, keywords: Scores) -> Scores:
    """`similarities` is NaN where the store did not score a text."""
    scored = similarities[~np.isnan(similarities)]
    floor = scored.min() if scored.size else 0.0
    return 0.7 * _standardised(np.nan_to_num(similarities, nan=floor)) + 0.3 * _standardised(
        keywords
    )


def _standardised(scores: Scores) -> Scores:
    return np.asarray((scores - scores.mean()) / (scores.std() or 1.0))
