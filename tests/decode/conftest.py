from typing import NamedTuple

import pytest
from helpers import randomize_weights, replace_vocabulary

from segmenter import Segmenter


class RandomSegmenters(NamedTuple):
    """A coarse and a fine segmenter of one model with random weights, and its vocabulary."""

    coarse: Segmenter
    fine: Segmenter
    compounds: list[str]
    vocabulary: list[str]


@pytest.fixture(scope="module", params=range(2))
def random_segmenters(request, model):
    compounds = ["研究", "究生", "生生生", "研究生研", "究究生研究"]
    other_words = ["生研", "研研", "究研究"]
    model = replace_vocabulary(randomize_weights(model, request.param, 2), compounds, other_words)
    return RandomSegmenters(
        Segmenter(model), Segmenter(model, granularity="fine"), compounds, compounds + other_words
    )
