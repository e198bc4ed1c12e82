"""Other segmenters, each wrapped as a function from a text to its words."""

import contextlib
import io
from collections.abc import Callable

import jieba
import jieba_fast_dat
import jieba_next
import rjieba

CutFunction = Callable[[str], list[str]]

FAST_SEGMENTERS: dict[str, CutFunction] = {
    "rjieba": rjieba.cut,
    "jieba-fast-dat": jieba_fast_dat.lcut,
    "jieba-next": jieba_next.lcut,
}
cut_with_jieba: CutFunction = jieba.lcut


def load_thulac() -> CutFunction:
    """Load THULAC's segmentation-only model and return its cut function."""
    import thulac

    with contextlib.redirect_stdout(io.StringIO()):
        model = thulac.thulac(seg_only=True)
    return lambda text: [word for word, _ in model.cut(text)]


def wrap_with_folding(cut: CutFunction, fold: dict[str, str]) -> CutFunction:
    """Wrap `cut` to segment text mapped through `fold` and return words of the original text."""
    translation_table = str.maketrans(fold)

    def cut_folded(text: str) -> list[str]:
        characters = iter(text)
        return [
            "".join(next(characters) for _ in word)
            for word in cut(text.translate(translation_table))
        ]

    return cut_folded


def build_maximum_matcher(vocabulary: set[str]) -> CutFunction:
    """Build the bakeoff's baseline, which always takes the longest word in `vocabulary`."""
    max_length = max(map(len, vocabulary))

    def cut(text: str) -> list[str]:
        words, start = [], 0
        while start < len(text):
            candidates = (text[start : start + length] for length in range(max_length, 1, -1))
            words.append(next((word for word in candidates if word in vocabulary), text[start]))
            start += len(words[-1])
        return words

    return cut
