"""`Model`: the counts, weights, vocabulary and tagger that training produces."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from segmenter.bundled import TAGGER_PATH
from segmenter.errors import ModelError
from segmenter.files import StrPath
from segmenter.files.atomic_write import is_gzip, open_atomic
from segmenter.hmm.discrete import HMM
from segmenter.hmm.lattice import IntArray
from segmenter.model import serialization
from segmenter.model.counts import Counts
from segmenter.model.first_order import FirstOrderModel
from segmenter.model.ngrams import Sparse, make_empty_rows
from segmenter.model.schema import MAX_WEIGHT, WEIGHT_UNIT, read_document, write_document
from segmenter.model.smoothing import estimate_log_probabilities
from segmenter.model.source import (
    BUNDLED_NAME,
    DEFAULT_MODEL_NAME,
    prefix_model_errors,
    read_model_file,
)
from segmenter.model.vocabulary import EMPTY_VOCABULARY, LearnedWords, Vocabulary
from segmenter.pickle_compat import pickle_as_top_level
from segmenter.tagging.serialization import encode_tagger, read_tagger
from segmenter.tagging.tagger import Tagger

if TYPE_CHECKING:
    from segmenter.model.loader import CompiledModel

# The fields that do not affect the score table or the tag table.
_FIELDS_OUTSIDE_TABLES = frozenset(["history", "own_words", "compiled_base"])


@pickle_as_top_level
@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """An immutable trained model, for `Segmenter` to decode with.

    The score of a segmentation is `hmm_weight` times its log-probability under `counts`, plus its
    `weights`. Create a model with `train`, `train_unsupervised`, `adapt` or `Model.load`.

    Parameters
    ----------
    counts : Counts
        The counts of tagged n-grams, from which the HMM is estimated.
    fold : mapping of str to str
        The characters that are read as others, such as traditional ones as simplified.
    smoothing : float
        The pseudo-count that is added to each count of the first-order HMM.
    hmm_weight : float, default 1.0
        The coefficient of the HMM's log-probability in a score.
    weights : Sparse, optional
        Additional scores by n-gram, in nats.
    temperature : float, default 1.0
        The divisor of the scores when they are converted to probabilities.
    history : tuple of dict, optional
        A record of each training step that produced the model.
    vocabulary : Vocabulary, optional
        The compounds and the other known words.
    tagger : Tagger, optional
        The part-of-speech tagger.
    own_words : mapping of str to LearnedWord, optional
        The learned words, which are kept whole.
    has_quantized_weights : bool, default False
        Whether most n-grams share a small set of rows of `weights`, which a compiled table then
        stores once. A model file records this as a "quantise" step.
    compiled_base : CompiledModel, optional
        A model whose compiled tables are reused if it `has_same_tables`. It is not saved.

    Examples
    --------
    >>> import segmenter
    >>> model = segmenter.train(["我 爱 程序员", "程序员 爱 我"])
    >>> model.order
    3
    >>> segmenter.Segmenter(model).cut("我爱程序员")
    ['我', '爱', '程序员']
    """

    counts: Counts
    fold: Mapping[str, str]
    smoothing: float
    hmm_weight: float = 1.0
    weights: Sparse = field(default_factory=make_empty_rows)
    temperature: float = 1.0
    history: tuple[dict[str, Any], ...] = ()
    vocabulary: Vocabulary = EMPTY_VOCABULARY
    tagger: Tagger | None = None
    own_words: LearnedWords = field(default_factory=dict)
    has_quantized_weights: bool = False
    compiled_base: "CompiledModel | None" = None

    @classmethod
    def load(cls, path: StrPath) -> "Model":
        """Read a model from a file.

        Parameters
        ----------
        path : str or path-like
            A model file, gzipped or not. The string "bundled" selects the bundled model.

        Returns
        -------
        Model
            The model, with its tagger if it has one.

        Raises
        ------
        ModelError
            If the file is unreadable, too large, damaged, not a model, or of a newer format.

        Examples
        --------
        >>> import segmenter
        >>> segmenter.Model.load("bundled").order
        2
        """
        tagger_data = read_model_file(TAGGER_PATH) if path == BUNDLED_NAME else None
        return cls.from_bytes(read_model_file(path), str(path), tagger_data=tagger_data)

    @classmethod
    def from_bytes(
        cls,
        data: bytes,
        name: str = DEFAULT_MODEL_NAME,
        *,
        tags: bool = True,
        tagger_data: bytes | None = None,
    ) -> "Model":
        """Parse a model from the contents of a model file.

        Parameters
        ----------
        data : bytes
            The contents, gzipped or not, as `to_bytes` returns them.
        name : str, default "the model"
            The name of the model in error messages.
        tags : bool, default True
            Whether to parse the tagger. If False, the model's `tagger` is None.
        tagger_data : bytes, optional
            The contents of a separate tagger file, used instead of any tagger in `data`.

        Returns
        -------
        Model
            The parsed model.

        Raises
        ------
        ModelError
            If `data` is too large, damaged, not a model, or of a newer format.
        """
        with prefix_model_errors(name):
            document = read_document(data)
            has_tagger = tagger_data or document.tagger
            return cls(
                counts=serialization.decode_counts(document),
                fold=serialization.decode_fold(document.fold),
                smoothing=document.smoothing,
                hmm_weight=document.hmm_weight,
                weights=serialization.decode_weights(document.weights),
                temperature=document.temperature,
                history=tuple(document.history),
                vocabulary=serialization.decode_vocabulary(document.vocabulary),
                own_words=serialization.decode_learned_words(document.own_words),
                has_quantized_weights=serialization.has_quantization_step(document.history),
                tagger=read_tagger(tagger_data or data) if tags and has_tagger else None,
            )

    def save(self, path: StrPath) -> None:
        """Write the model to a JSON file, atomically replacing any existing file.

        Parameters
        ----------
        path : str or path-like
            The destination. If it ends in .gz, the file is gzipped.

        Raises
        ------
        ModelError
            If the JSON would exceed 1 GiB.

        Examples
        --------
        >>> import segmenter
        >>> import tempfile
        >>> model = segmenter.train(["我 爱 程序员"], order=2)
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     model.save(f"{directory}/model.json.gz")
        ...     segmenter.Model.load(f"{directory}/model.json.gz").order
        2
        """
        with open_atomic(path) as file:
            file.write(self.to_bytes(compress=is_gzip(path)))

    def to_bytes(self, *, compress: bool = True) -> bytes:
        """Serialize the model. The same model always gives the same bytes.

        Parameters
        ----------
        compress : bool, default True
            Whether to gzip the JSON.

        Returns
        -------
        bytes
            The contents of a model file, which `from_bytes` parses.

        Raises
        ------
        ModelError
            If the JSON would exceed 1 GiB.
        """
        fields = {
            "order": self.order,
            "smoothing": float(self.smoothing),
            "hmm_weight": float(self.hmm_weight),
            "temperature": float(self.temperature),
            "history": self.history,
            **serialization.encode_counts(self.counts),
            "weights": serialization.encode_weights(self.weights),
            "fold": serialization.encode_fold(self.fold),
            "vocabulary": serialization.encode_vocabulary(self.vocabulary),
        }
        if self.own_words:
            fields["own_words"] = serialization.encode_learned_words(self.own_words)
        tagger = encode_tagger(self.tagger) if self.tagger else None
        return write_document(fields, tagger, compress=compress)

    @property
    def order(self) -> int:
        """The number of symbols in each counted n-gram: 1, 2 or 3."""
        return self.counts.order

    @property
    def is_plain_first_order(self) -> bool:
        """Whether the model has order 1 and scores only by its counts, as `hmm` requires."""
        return self.order == 1 and self.hmm_weight == 1 and not len(self.weights.keys)

    def hmm(self) -> HMM:
        """Convert a counted model of order 1 to a general `HMM`.

        Returns
        -------
        HMM
            An HMM whose states are B, M, E and S, in that order. Its Viterbi path is the
            segmentation that `cut` returns, except that `cut` obeys the rules and ends on E or S.

        Raises
        ------
        ModelError
            If the model's order is not 1, or it has weights.

        Examples
        --------
        >>> import segmenter
        >>> model = segmenter.train(["我 爱 程序员"], order=1)
        >>> path, _ = model.hmm().viterbi(model.symbols("我爱程序员"))
        >>> "".join("BMES"[state] for state in path)
        'SSBME'
        """
        return self.first_order.hmm

    def symbols(self, text: str) -> IntArray:
        """Encode a sentence as observations for the `HMM` that `hmm` returns.

        Parameters
        ----------
        text : str
            One sentence. Leading and trailing whitespace is ignored.

        Returns
        -------
        numpy.ndarray of int
            One index into `symbol_names()` for each character, except that a number or an
            alphanumeric token is a single observation.

        Raises
        ------
        InputError
            If `text` has whitespace between other characters.
        ModelError
            If the model's order is not 1, or it has weights.
        TypeError
            If `text` is not a str.
        """
        return self.first_order.encode_sentence(text)

    def symbol_names(self) -> tuple[str, ...]:
        """Return the name of each observation of the `HMM` that `hmm` returns.

        Returns
        -------
        tuple of str
            For each observation, a folded character or a class name such as "<unseen>".

        Raises
        ------
        ModelError
            If the model's order is not 1, or it has weights.

        Examples
        --------
        >>> import segmenter
        >>> model = segmenter.train(["我 爱 2024"], order=1)
        >>> [model.symbol_names()[index] for index in model.symbols("你愛1999")]
        ['<unseen>', '爱', '<4 digits>']
        """
        return self.first_order.symbol_names

    @cached_property
    def first_order(self) -> FirstOrderModel:
        """The state of `hmm`, `symbols` and `symbol_names`, cached because it is slow to build."""
        if not self.is_plain_first_order:
            reason = f"has order {self.order}" if self.order > 1 else "scores with weights"
            raise ModelError(
                f"this model {reason}, so it has no equivalent 4-state HMM; train one with "
                "segmenter.train(sentences, order=1) or `hmmseg train --order 1`, "
                "and do not refine, adapt or prune it"
            )
        return FirstOrderModel(self.counts, self.smoothing, self.fold)

    def has_same_tables(self, other: "Model") -> bool:
        """Return whether `other` is a copy that can differ only in learned words and history.

        Parameters
        ----------
        other : Model
            The model to compare with. Fields are compared by identity, in constant time.

        Returns
        -------
        bool
            True if both models compile to the same scores, vocabulary and tagger.
        """
        field_names = self.__dataclass_fields__.keys() - _FIELDS_OUTSIDE_TABLES
        return all(getattr(self, name) is getattr(other, name) for name in field_names)

    def compute_rows(self) -> Sparse:
        """Compute all the model's scores, combining the HMM and the weights.

        Returns
        -------
        Sparse
            Additive score rows by n-gram, as `ngrams.score_trigrams` takes them.
        """
        if not self.hmm_weight:
            return self.weights
        hmm_rows = estimate_log_probabilities(self.counts, self.smoothing)
        hmm_rows.values[:] *= self.hmm_weight
        return Sparse.sum([hmm_rows, self.weights]) if len(self.weights.keys) else hmm_rows

    def with_weights(self, weights: Sparse, step: dict[str, Any], **changes: Any) -> "Model":
        """Return a copy of the model with other weights.

        Parameters
        ----------
        weights : Sparse
            The new weights, in nats. They are rounded to the precision of the model file.
        step : dict
            The record to append to `history`.
        **changes
            New values for other fields.

        Returns
        -------
        Model
            The modified copy.
        """
        # Only differences within a row affect decoding, so subtract each row's last score.
        integer_rows = np.rint((weights.values - weights.values[:, -1:]) / WEIGHT_UNIT)
        integer_rows = integer_rows.clip(-MAX_WEIGHT, MAX_WEIGHT).astype(np.float32)
        rounded = Sparse(weights.keys, integer_rows * np.float32(WEIGHT_UNIT))
        nonzero = rounded.select(np.any(integer_rows, axis=1))
        return replace(self, weights=nonzero, history=(*self.history, step), **changes)

    def __reduce__(self) -> tuple[Any, ...]:
        return _model_of, (self.to_bytes(compress=False),)

    def __setstate__(self, fields: dict[str, Any]) -> None:
        """Restore the `fields` that an earlier release pickled, with defaults for missing ones."""
        is_quantized = serialization.has_quantization_step(fields.get("history", ()))
        vars(self).update(vars(Model(**fields, has_quantized_weights=is_quantized)))

    def __repr__(self) -> str:
        return (
            f"<Model of order {self.order}: {self.counts.word_count:,.0f} words counted, "
            f"{len(self.weights.keys):,} rows of weights>"
        )


@pickle_as_top_level
def _model_of(data: bytes) -> Model:
    """Unpickle a `Model` from its file contents. Stored pickles refer to this function's name."""
    return Model.from_bytes(data)
