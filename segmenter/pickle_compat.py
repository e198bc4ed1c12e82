"""The names that pickles refer to. A stored pickle must open in every later release.

A new pickle refers only to the top-level module `segmenter`, so the code behind it is free to move.
"""

import sys
from typing import TypeVar

Definition = TypeVar("Definition")

# Names that pickles look up in `segmenter` but that are not public, and the module of each.
PICKLED_NAMES = {
    "_model_of": "model.model",
    "_restore": "api.segmenter",
    "_unpickle": "model.loader",
    "NoTagsError": "errors",
    "TaggedCount": "files.word_list",
    **dict.fromkeys(["Features", "Lexicon", "Tagger"], "tagging.tagger"),  # in pickles of 0.2.0
}
# Modules that pickles of 0.1.0 and 0.2.0 refer to, and that must not be created again.
_MOVED = ("decode.segmenter", "decode.token", "evaluation.tags", "model.compiled", "model.tagger")


def pickle_as_top_level(definition: Definition) -> Definition:
    """Make pickles refer to a class or function as `segmenter.<name>`, which must resolve to it."""
    definition.__module__ = "segmenter"
    return definition


def redirect_moved_modules() -> None:
    """Register `segmenter` in `sys.modules` under each module name in `_MOVED`."""
    for name in _MOVED:
        sys.modules[f"segmenter.{name}"] = sys.modules["segmenter"]
