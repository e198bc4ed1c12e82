"""The exceptions raised for invalid input. Each message states the cause and the remedy."""

from segmenter.pickle_compat import pickle_as_top_level


@pickle_as_top_level
class InputError(ValueError):
    """A text, corpus, word list or argument value is invalid."""


@pickle_as_top_level
class ModelError(InputError):
    """A model file is missing, damaged or unsupported, or the model lacks a requested feature."""


@pickle_as_top_level
class NoTagsError(ModelError):
    """Part-of-speech tags were requested from a model that has no tagger."""


@pickle_as_top_level
class ImpossibleSequenceError(ValueError):
    """An observation sequence has probability zero under an `HMM`, so it cannot be decoded."""
