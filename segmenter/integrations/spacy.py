"""A spaCy tokenizer, registered as `hmmseg.Tokenizer.v1`, and the component `hmmseg_tagger`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
from spacy.language import Language
from spacy.scorer import Scorer
from spacy.tokens import Doc
from spacy.training import Example
from spacy.vocab import Vocab

from segmenter.api.options import Granularity, Options
from segmenter.api.segmenter import Segmenter, build_segmenter
from segmenter.files import StrPath
from segmenter.files.atomic_write import open_atomic
from segmenter.model.loader import ModelLike, restore_compiled_model
from segmenter.tagging.universal_tags import to_universal_tag

_DROPPING_OPTIONS = ("stop_words", "drop_whitespace", "drop_punctuation")


class _SerializedTokenizer(msgspec.Struct, array_like=True):
    """The serialized tokenizer: the model's file, the options, and any separate tagger file."""

    model: bytes
    options: dict[str, Any]
    tagger: bytes | None = None
    folds_word_lists: bool = False  # absent in tokenizers of 0.3.0 and earlier


class Tokenizer:
    """A spaCy tokenizer that preserves the input text, and is saved with its model and words.

    Parameters
    ----------
    vocab : spacy.vocab.Vocab
        The pipeline's vocabulary.
    model : Model or path, optional
        The model, or the path of a model file. The default is the bundled model.
    **options : dict
        Keyword arguments for `Segmenter`.

    Raises
    ------
    ValueError
        If an option would drop tokens.
    """

    def __init__(self, vocab: Vocab, model: ModelLike = None, **options: Any) -> None:
        if unsupported := [name for name in _DROPPING_OPTIONS if options.get(name)]:
            raise ValueError(
                f"{unsupported[0]} is not supported, since a Doc keeps all its text; "
                "filter on token.is_stop or token.is_punct"
            )
        self.vocab, self._model, self._options = vocab, model, options

    @cached_property
    def segmenter(self) -> Segmenter:
        """The `Segmenter`. It is lazy, since a saved config may name a deleted model file."""
        return Segmenter(self._model, **self._options)

    def __getstate__(self) -> dict[str, Any]:
        """Include the segmenter in the pickle, creating it if necessary."""
        return {**vars(self), "segmenter": self.segmenter}

    def __call__(self, text: str) -> Doc:
        words = self.segmenter.cut(text)
        if " " not in text:
            return Doc(self.vocab, words, [False] * len(words))
        # spaCy stores one space after a token as a flag on that token.
        tokens: list[str] = []
        spaces: list[bool] = []
        for word in words:
            if word[0] == " " and tokens and not spaces[-1] and word.isspace():
                spaces[-1], word = True, word[1:]
            if word:
                tokens.append(word)
                spaces.append(False)
        return Doc(self.vocab, tokens, spaces)

    def pipe(self, texts: Iterable[str], batch_size: int = 1000) -> Iterator[Doc]:
        """Tokenize each of `texts`.

        Parameters
        ----------
        texts : iterable of str
            The texts to process.
        batch_size : int, default 1000
            Ignored, as it is by spaCy's own tokenizer.

        Returns
        -------
        iterator of spacy.tokens.Doc
            One document for each text.
        """
        return map(self, texts)

    def score(self, examples: Iterable[Example], **_: Any) -> dict[str, Any]:
        """Score the tokenization, for `spacy evaluate`.

        Parameters
        ----------
        examples : iterable of spacy.training.Example
            The predicted and reference documents.
        **_ : dict
            spaCy's scoring options, which are ignored.

        Returns
        -------
        dict
            The token accuracy, precision, recall and F1.
        """
        return Scorer.score_tokenization(examples)

    def to_bytes(self, **_: Any) -> bytes:
        """Serialize the options and the model.

        The bundled model is included too, since a later release may bundle a different one.

        Parameters
        ----------
        **_ : dict
            spaCy's serialization options, which are ignored.

        Returns
        -------
        bytes
            The input for `from_bytes`.
        """
        engine = self.segmenter.engine
        compiled, options = engine.compiled, engine.options
        saved = _SerializedTokenizer(
            compiled.data, options.to_arguments(), compiled.tagger_data, options.folds_word_lists
        )
        return msgspec.msgpack.encode(saved)

    def from_bytes(self, data: bytes, **_: Any) -> "Tokenizer":
        """Load the options and the model that `to_bytes` serialized.

        Parameters
        ----------
        data : bytes
            The serialized tokenizer. The data of spaCy's own tokenizers is ignored.
        **_ : dict
            spaCy's serialization options, which are ignored.

        Returns
        -------
        Tokenizer
            This tokenizer.
        """
        saved = msgspec.msgpack.decode(data, type=_SerializedTokenizer | dict[str, Any])
        if isinstance(saved, _SerializedTokenizer):
            self.segmenter = build_segmenter(
                restore_compiled_model(saved.model, saved.tagger),
                Options.from_arguments(saved.options, saved.folds_word_lists),
            )
        return self

    def to_disk(self, path: StrPath, **_: Any) -> None:
        """Write the result of `to_bytes` to a file.

        Parameters
        ----------
        path : path
            The file, or the directory that another tokenizer has created in its place.
        **_ : dict
            spaCy's serialization options, which are ignored.
        """
        with open_atomic(_resolve_file_path(path)) as file:
            file.write(self.to_bytes())

    def from_disk(self, path: StrPath, **_: Any) -> "Tokenizer":
        """Load the file that `to_disk` wrote.

        Parameters
        ----------
        path : path
            The path that was given to `to_disk`. Another tokenizer's directory is ignored.
        **_ : dict
            spaCy's serialization options, which are ignored.

        Returns
        -------
        Tokenizer
            This tokenizer.
        """
        if Path(path).is_dir() and not _resolve_file_path(path).exists():
            return self
        return self.from_bytes(_resolve_file_path(path).read_bytes())


class Tagger:
    """The pipeline component that sets `Token.tag_` and `Token.pos_`.

    Parameters
    ----------
    tokenizer : object
        The pipeline's tokenizer. If it is a `Tokenizer`, its model and user tags are used;
        otherwise the bundled model is.
    """

    def __init__(self, tokenizer: object) -> None:
        self._tokenizer = tokenizer if isinstance(tokenizer, Tokenizer) else None

    def __call__(self, doc: Doc) -> Doc:
        segmenter = self._tokenizer.segmenter if self._tokenizer else self._bundled
        for token, (word, tag) in zip(doc, segmenter.tag_words([t.text for t in doc]), strict=True):
            token.tag_ = tag
            token.pos_ = "SPACE" if word.isspace() else to_universal_tag(word, tag) or "X"
        return doc

    def score(self, examples: Iterable[Example], **_: Any) -> dict[str, Any]:
        """Score the tags, for `spacy evaluate`.

        Parameters
        ----------
        examples : iterable of spacy.training.Example
            The predicted and reference documents.
        **_ : dict
            spaCy's scoring options, which are ignored.

        Returns
        -------
        dict
            The accuracies `tag_acc` and `pos_acc`.
        """
        examples = list(examples)
        return Scorer.score_token_attr(examples, "tag") | Scorer.score_token_attr(examples, "pos")

    @cached_property
    def _bundled(self) -> Segmenter:
        return Segmenter()


@Language.factory(
    "hmmseg_tagger",
    assigns=["token.tag", "token.pos"],
    default_score_weights={"tag_acc": 1.0, "pos_acc": None},
)
def create_tagger(nlp: Language, name: str) -> Tagger:
    """Create the component `hmmseg_tagger`.

    Parameters
    ----------
    nlp : spacy.language.Language
        The pipeline.
    name : str
        The component's name, which spaCy passes to every factory.

    Returns
    -------
    Tagger
        The component.
    """
    return Tagger(nlp.tokenizer)


def _resolve_file_path(path: StrPath) -> Path:
    """Return `path`, or the tokenizer's file within it if it is a directory."""
    return Path(path, "hmmseg") if Path(path).is_dir() else Path(path)


def create_tokenizer(
    model: str | None = None,
    user_words: dict[str, Any] | Sequence[str] = (),
    blocked_words: Sequence[str] = (),
    patterns: Sequence[str] = (),
    granularity: Granularity = "coarse",
    segmenter: str | None = None,
) -> Callable[[Language], Tokenizer]:
    """Create the tokenizer factory that a config selects as `hmmseg.Tokenizer.v1`.

    Parameters
    ----------
    model : str, optional
        The path of a model file. The default is the bundled model.
    user_words : dict or sequence of str, optional
        Words to keep whole, in any form that `Segmenter` accepts.
    blocked_words : sequence of str, optional
        Words that are never a token.
    patterns : sequence of str, optional
        Regular expressions. Each match is one token.
    granularity : {"coarse", "fine"}, default "coarse"
        The granularity of the words.
    segmenter : str, optional
        Ignored. This setting remains when a config overrides spaCy's Chinese tokenizer.

    Returns
    -------
    callable
        A function from a pipeline to its `Tokenizer`.
    """
    return lambda nlp: Tokenizer(
        nlp.vocab,
        model,
        user_words=user_words,
        blocked_words=blocked_words,
        patterns=patterns,
        granularity=granularity,
    )
