"""Training of a tagger from scratch with the averaged perceptron.

Words are grouped into classes by the tags that they occur with. A class describes a word that is
too rare to have its own weights, and describes adjacent words before they are tagged.

In new text some words are unknown, and others have tags that the corpus never gave them. To
reproduce that in training, the corpus is jackknifed: it is split into partitions, and each
partition's word IDs and classes are computed from the other partitions only.
"""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from segmenter.errors import InputError
from segmenter.files.corpus import TaggedWords
from segmenter.progress import Progress, hide_progress
from segmenter.tagging.perceptron_kernel import Perceptron
from segmenter.tagging.schema import MAX_TAGS, Template
from segmenter.tagging.tagger import Features, Lexicon, Tagger, round_scores
from segmenter.tagging.tagger_kernel import (
    ATTRIBUTE_COUNT,
    CONTEXT_RADIUS,
    PADDING_WORD,
    PLACEHOLDER_COUNT,
    UNKNOWN_HAN,
    WORD_CLASS,
    WORD_ID,
    fill_spelling_attributes,
)
from segmenter.text.alphabet import build_alphabet, scan_string
from segmenter.text.normalization import build_fold_table, make_fold_function

WordTagCounts = Mapping[tuple[str, str], float]  # (word, tag) -> count

_CONTEXT_FREE_TEMPLATES = (
    *("word", "class", "first", "last", "first second", "penultimate last"),
    *("shape", "shape first", "shape last"),
)
_CONTEXT_TEMPLATES = (
    *("word-2", "word-1", "word+1", "word+2", "last-1", "last+1"),
    *("word-1 word", "word word+1", "word-1 word+1"),
    *("class-1 word", "word class+1", "class-1 class", "class class+1"),
    *("class-2 class-1", "class-1 class+1", "class+1 class+2"),
)
_MARGIN = 100  # the score by which the gold tag must win; one update changes a weight by 1

_PARTITION_COUNT = 10
_DIGITS = "0123456789０１２３４５６７８９"
_PADDING_PAIR = ("", "")

# A word's signature packs its frequency band and its frequent tags. Equal signatures form a class.
_UNSEEN_SIGNATURE = 0
_SIGNATURE_TAG_COUNT = 3
_TAG_BITS = 8
_FREQUENCY_BAND_LIMITS = (3, 20)  # a word with fewer occurrences is likelier to have unseen tags
# The fractions of a word's occurrences above which a tag is frequent, and dominant.
_FREQUENT_TAG_FRACTION = 0.04
_DOMINANT_TAG_FRACTION = 0.7
# The fraction of a class's occurrences above which a tag is a candidate for its words.
_MIN_CLASS_TAG_FRACTION = 0.001

_MAX_WEIGHT_COUNT = 60_000_000  # features times tags; each weight takes 14 bytes in training
_MAX_FEATURE_WEIGHT = np.iinfo(np.int8).max
_VALUE_BITS = np.uint64(32)  # for each of the two values in a feature key


class TaggerSettings(NamedTuple):
    """The hyperparameters of `train_tagger`."""

    templates: Sequence[str] = _CONTEXT_FREE_TEMPLATES + _CONTEXT_TEMPLATES
    epochs: int = 12
    seed: int = 0
    min_feature_count: int = 2  # the minimum count of a feature that is trained
    min_feature_weight: int = 3  # the minimum absolute weight of a feature that is kept
    min_tag_fraction: float = (
        0.002  # a tag above this fraction of a word's count is always a candidate
    )
    max_score_deficit: int = 70  # any other candidate must score within this of the word's best


class TaggingExamples:
    """A jackknifed corpus as arrays, with CONTEXT_RADIUS padding words around each sentence.

    `extra_counts` is added to the corpus's counts. The words in `masked_words` are always
    represented as unknown, and have no entries.

    Attributes:
        fold              the given fold, extended to map every digit to 0
        tag_names         most frequent first; `len(tag_names)` is the ID of the padding tag
        gold_tags         the tag ID of each token
        attributes        (tokens, ATTRIBUTE_COUNT)
        sentence_bounds   (sentences, 2): the indices of the padding before and after each sentence
        words             the distinct words, space-terminated, most frequent first
        entry_attributes  (entries, ATTRIBUTE_COUNT): for the placeholders, then for `words`
        tag_counts        (entries, tags + 1): the count of each entry with each tag
    """

    def __init__(
        self,
        sentences: Iterable[TaggedWords],
        fold: Mapping[str, str],
        extra_counts: WordTagCounts,
        masked_words: Collection[str] = (),
    ) -> None:
        self.fold = dict(sorted({**fold, **dict.fromkeys(_DIGITS, "0")}.items()))
        id_by_pair, pair_ids = encode_corpus(sentences)
        extra_pair_ids = [id_by_pair[pair] for pair in extra_counts]  # assigns IDs to new pairs
        all_words, word_id_by_pair, tag_id_by_pair = self._assign_ids(
            id_by_pair, np.bincount(pair_ids), masked_words
        )
        word_ids = word_id_by_pair[pair_ids]
        self.gold_tags = tag_id_by_pair[pair_ids].astype(np.uint8)
        self.sentence_bounds = find_sentence_bounds(word_ids)

        placeholders = np.zeros((PLACEHOLDER_COUNT, ATTRIBUTE_COUNT), np.uint32)
        placeholders[:, WORD_ID] = np.arange(PLACEHOLDER_COUNT)
        self.entry_attributes = np.vstack(
            [placeholders, compute_spelling_attributes(all_words, self.fold)]
        )
        self.tag_counts = self._count_tags(word_ids, self.gold_tags)
        self.tag_counts += self._count_tags(
            word_id_by_pair[extra_pair_ids],
            tag_id_by_pair[extra_pair_ids],
            np.fromiter(extra_counts.values(), float),
        )
        self._assign_classes(word_ids)
        self.entry_attributes = self.entry_attributes[: self._entry_count]
        self.tag_counts = self.tag_counts[: self._entry_count]

    def compute_allowed_tags(self) -> NDArray[np.bool_]:
        """Return (classes, tags + 1): whether the tokens of each class occur with each tag."""
        counts = np.zeros((self._class_count, self.tag_counts.shape[1]))
        np.add.at(counts, (self.attributes[:, WORD_CLASS], self.gold_tags), 1)
        allowed_tags = counts > _MIN_CLASS_TAG_FRACTION * counts.sum(axis=1, keepdims=True)
        if not allowed_tags[UNKNOWN_HAN].any():  # every word occurs in several partitions
            allowed_tags[UNKNOWN_HAN, :-1] = True
        return allowed_tags

    def _assign_ids(
        self,
        pairs: Iterable[tuple[str, str]],
        pair_counts: NDArray[np.intp],
        masked_words: Collection[str],
    ) -> tuple[str, NDArray[np.intp], NDArray[np.intp]]:
        """Rank the words and tags of `pairs` by `pair_counts`, and set `words` and `tag_names`.

        The first pair is the padding. Return `words` followed by the masked words, the word ID of
        each pair, and the tag ID of each pair.
        """
        words, tags = zip(*pairs, strict=True)
        words, tags, pair_counts = words[1:], tags[1:], pair_counts[1:]
        validate_no_whitespace({*words, *tags})
        validate_tag_count(len(set(tags)))
        folded_words = make_fold_function(self.fold)(" ".join(words)).split(" ")
        known_words = {
            folded
            for folded, word in zip(folded_words, words, strict=True)
            if word not in masked_words
        }
        ranked_words, word_ranks = _rank_by_count(
            folded_words, pair_counts, ranked_last=set(folded_words) - known_words
        )
        tag_names, tag_ranks = _rank_by_count(tags, pair_counts)
        self.words, self.tag_names = join_words(ranked_words[: len(known_words)]), tuple(tag_names)
        self._entry_count = PLACEHOLDER_COUNT + len(known_words)
        word_ids = np.r_[PADDING_WORD, PLACEHOLDER_COUNT + word_ranks]
        tag_ids = np.r_[len(tag_names), tag_ranks]
        return join_words(ranked_words), word_ids, tag_ids

    def _count_tags(
        self, word_ids: NDArray[np.intp], tag_ids: NDArray[np.integer], weights: ArrayLike = 1
    ) -> NDArray[np.float32]:
        """Return (entries, tags + 1): the sum of `weights` for each of `word_ids` and `tag_ids`."""
        counts = np.zeros((len(self.entry_attributes), len(self.tag_names) + 1), np.float32)
        np.add.at(counts, (word_ids, tag_ids), np.asarray(weights, np.float32))
        counts[self._entry_count :] = 0  # so that the masked words stay unknown
        return counts

    def _assign_classes(self, word_ids: NDArray[np.intp]) -> None:
        """Set `attributes` for the tokens `word_ids`, and complete `entry_attributes`.

        A token's WORD_ID and WORD_CLASS come from the other partitions; an entry's come from all.
        """
        self.attributes = self.entry_attributes[word_ids]
        token_signatures = np.empty(len(word_ids), np.int64)
        for partition in np.array_split(np.arange(len(word_ids)), _PARTITION_COUNT):
            held_out_counts = self._count_tags(word_ids[partition], self.gold_tags[partition])
            signatures = _compute_signatures(self.tag_counts - held_out_counts)
            is_known = signatures[word_ids[partition]] != _UNSEEN_SIGNATURE
            placeholder_ids = self.attributes[partition, WORD_ID]
            visible_ids = np.where(is_known, word_ids[partition], placeholder_ids)
            self.attributes[partition, WORD_ID] = visible_ids
            token_signatures[partition] = signatures[visible_ids]
        entry_signatures = _compute_signatures(self.tag_counts)
        distinct_signatures, class_ids = np.unique(
            np.r_[entry_signatures, token_signatures], return_inverse=True
        )
        self._class_count = len(distinct_signatures)
        entry_classes, token_classes = np.split(class_ids, [len(entry_signatures)])
        self.entry_attributes[:, WORD_ID] = np.arange(len(entry_signatures))
        self.entry_attributes[:, WORD_CLASS] = entry_classes
        self.attributes[:, WORD_CLASS] = token_classes


class FeatureIndex:
    """The features of `template_names` that occur at least `min_count` times in `attributes`.

    Their IDs start at 1 and run template by template. `feature_ids` is (tokens, templates), with
    0 for a feature that is too rare.
    """

    def __init__(
        self,
        attributes: NDArray[np.uint32],
        tag_count: int,
        template_names: Sequence[str],
        min_count: int,
        progress: Progress = hide_progress,
    ) -> None:
        self._keys_by_template: dict[str, NDArray[np.uint64]] = {}
        self._first_id_by_template: dict[str, int] = {}
        self.feature_ids = np.zeros((len(attributes), len(template_names)), np.uint32)
        max_feature_count = _MAX_WEIGHT_COUNT // (tag_count + 1)
        feature_count = 0
        for column, name in enumerate(progress(template_names, "extracting tag features")):
            keys, key_indices, counts = np.unique(
                compute_template_keys(attributes, name), return_inverse=True, return_counts=True
            )
            is_kept = counts >= min_count
            # Templates differ in size, so one may use up to twice its share of what remains.
            quota = 2 * (max_feature_count - feature_count) // (len(template_names) - column + 1)
            if is_kept.sum() > quota:
                is_kept = counts > np.sort(counts)[-quota - 1]
            self._keys_by_template[name] = keys[is_kept]
            self._first_id_by_template[name] = feature_count + 1
            id_by_key = (feature_count + is_kept.cumsum()) * is_kept
            self.feature_ids[:, column] = id_by_key[key_indices]
            feature_count += int(is_kept.sum())

    def compute_context_free_scores(
        self, attributes: NDArray[np.uint32], weights: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        """Sum the `weights` of the context-free features of each row of `attributes`.

        `weights` has one row for each feature ID. The result is (rows, tags + 1).
        """
        scores = np.zeros((len(attributes), weights.shape[1]), np.float32)
        for name, known_keys in self._keys_by_template.items():
            if len(known_keys) and not Template.from_name(name).has_context:
                keys = compute_template_keys(attributes, name)
                indices = known_keys.searchsorted(keys).clip(max=len(known_keys) - 1)
                is_known = known_keys[indices] == keys
                scores += weights[(self._first_id_by_template[name] + indices) * is_known]
        scores[UNKNOWN_HAN] = 0  # an unknown word's features are summed at tagging time
        return scores

    def select_features(self, weights: NDArray[np.float32], min_weight: int) -> dict[str, Features]:
        """Return, by template, the features with an absolute weight of at least `min_weight`.

        `weights` has one row for each feature ID.
        """
        features = {}
        for name, keys in self._keys_by_template.items():
            first_id = self._first_id_by_template[name]
            values, rows = build_features(keys, weights[first_id : first_id + len(keys)])
            is_kept = abs(rows).max(axis=1) >= min_weight
            if name in ("word", "class"):  # a known word's lexicon scores include these
                is_kept &= values[:, 0] == UNKNOWN_HAN
            features[name] = Features(values[is_kept], rows[is_kept])
        return features


def train_tagger(
    sentences: Iterable[TaggedWords],
    fold: Mapping[str, str],
    settings: TaggerSettings,
    extra_counts: WordTagCounts | None = None,
    progress: Progress = hide_progress,
    masked_words: Collection[str] = (),
) -> Tagger:
    """Train and return a tagger with the tag set of `sentences`, and the character map `fold`.

    `extra_counts` adds (word, tag) counts from another source. `masked_words` are words of the
    corpus that serve as examples of unknown words, and are left out of the lexicon.
    """
    examples = TaggingExamples(sentences, fold, extra_counts or {}, masked_words)
    feature_index = FeatureIndex(
        examples.attributes,
        len(examples.tag_names),
        settings.templates,
        settings.min_feature_count,
        progress,
    )
    allowed_tags = examples.compute_allowed_tags()
    transitions, weights = _fit_weights(examples, feature_index, allowed_tags, settings, progress)
    entry_scores = feature_index.compute_context_free_scores(examples.entry_attributes, weights)
    lexicon = _build_lexicon(examples, entry_scores, allowed_tags, settings)
    # The last column is for the padding tag, which never competes with another tag.
    features = feature_index.select_features(weights[:, :-1], settings.min_feature_weight)
    return Tagger(examples.tag_names, examples.fold, round_scores(transitions), lexicon, features)


def encode_corpus(
    sentences: Iterable[TaggedWords],
) -> tuple[dict[tuple[str, str], int], NDArray[np.uint32]]:
    """Return an ID for each (word, tag) pair in `sentences`, and the corpus as those IDs.

    ID 0 is the padding, which surrounds each sentence CONTEXT_RADIUS times. Untagged words are
    skipped. Looking up a new pair in the returned mapping assigns it the next ID.
    """
    id_by_pair: dict[tuple[str, str], int] = defaultdict(count().__next__)
    padding = array("I", [id_by_pair[_PADDING_PAIR]] * CONTEXT_RADIUS)
    pair_ids = padding[:]
    for sentence in sentences:
        if sentence_ids := [id_by_pair[word, tag] for word, tag in sentence if tag]:
            pair_ids.extend(sentence_ids)
            pair_ids += padding
    return id_by_pair, np.asarray(pair_ids)


def find_sentence_bounds(word_ids: NDArray[np.integer]) -> NDArray[np.int64]:
    """Return (sentences, 2): the indices in `word_ids` of the padding next to each sentence."""
    padding_indices = np.flatnonzero(word_ids == PADDING_WORD).astype(np.int64)
    padding_runs = padding_indices.reshape(-1, CONTEXT_RADIUS)
    return np.column_stack([padding_runs[:-1, -1], padding_runs[1:, 0]])


def join_words(words: Iterable[str]) -> str:
    """Concatenate `words` with a space after each, which is how a lexicon stores them."""
    return "".join(word + " " for word in words)


def compute_spelling_attributes(words: str, fold: Mapping[str, str]) -> NDArray[np.uint32]:
    """Return (words, ATTRIBUTE_COUNT) for the space-terminated `words`, after applying `fold`.

    WORD_ID holds each word's placeholder, and WORD_CLASS is 0.
    """
    text = scan_string(words, build_alphabet({}))
    space_offsets = np.flatnonzero(np.asarray(text.chars)[: len(words)] == ord(" "))
    word_starts = np.r_[0, space_offsets + 1].astype(np.uint32)
    attributes = np.zeros((len(space_offsets), ATTRIBUTE_COUNT), np.uint32)
    fold_table = build_fold_table(fold, fold_radicals=False)
    fill_spelling_attributes(text, word_starts, fold_table, attributes)
    return attributes


def compute_template_keys(attributes: NDArray[np.uint32], template_name: str) -> NDArray[np.uint64]:
    """Return the feature key of each row of `attributes`: its two values under `template_name`."""
    first_values, second_values = (
        np.roll(attributes[:, reference.attribute], -reference.offset)
        for reference in Template.from_name(template_name)
    )
    return pack_value_pairs(first_values, second_values)


def pack_value_pairs(
    first_values: NDArray[np.uint32], second_values: NDArray[np.uint32]
) -> NDArray[np.uint64]:
    """Return feature keys, with `first_values` in the high bits and `second_values` in the low."""
    return first_values.astype(np.uint64) << _VALUE_BITS | second_values


def build_features(keys: NDArray[np.uint64], weights: NDArray[Any]) -> Features:
    """Unpack the feature `keys` into pairs of values, and round their `weights` to int8."""
    values = np.column_stack([keys >> _VALUE_BITS, keys]).astype(np.uint32)
    rows = np.rint(weights).clip(-_MAX_FEATURE_WEIGHT, _MAX_FEATURE_WEIGHT).astype(np.int8)
    return Features(values, rows)


def validate_no_whitespace(words_and_tags: Iterable[str]) -> None:
    """Raise `InputError` if any of `words_and_tags` cannot be stored in a space-separated list."""
    if invalid := [text for text in words_and_tags if text.split() != [text]]:
        raise InputError(
            f"a word or tag must be non-empty and without whitespace, got {min(invalid)!r}"
        )


def validate_tag_count(tag_count: int) -> None:
    """Raise `InputError` unless `tag_count` is positive and every tag ID fits in a byte."""
    if not 0 < tag_count <= MAX_TAGS:
        raise InputError(f"the corpus must have 1 to {MAX_TAGS} tags, got {tag_count:,} tags")


def _compute_signatures(tag_counts: NDArray[np.float32]) -> NDArray[np.int64]:
    """Pack each entry's frequency band, dominant tag and frequent tags into one integer.

    `tag_counts` is (entries, tags + 1). A tag is packed as its ID plus one, and 0 means no tag.
    """
    totals = tag_counts.sum(axis=1)
    remaining_counts, rows = tag_counts.copy(), np.arange(len(tag_counts))
    frequent_tags = []
    for _ in range(_SIGNATURE_TAG_COUNT):
        tag_ids = remaining_counts.argmax(axis=1)
        is_frequent = remaining_counts[rows, tag_ids] > _FREQUENT_TAG_FRACTION * totals
        frequent_tags.append((tag_ids + 1) * is_frequent)
        remaining_counts[rows, tag_ids] = 0
    dominant_tags = frequent_tags[0] * (tag_counts.max(axis=1) > _DOMINANT_TAG_FRACTION * totals)
    signatures = np.digitize(totals, _FREQUENCY_BAND_LIMITS).astype(np.int64) + 1
    # The frequent tags are sorted by ID, because the order of similar counts is only noise.
    for packed_tags in (dominant_tags, *np.sort(frequent_tags, axis=0)):
        signatures = signatures << _TAG_BITS | packed_tags
    signatures[totals == 0] = _UNSEEN_SIGNATURE
    signatures[:PLACEHOLDER_COUNT] = 1 + np.arange(PLACEHOLDER_COUNT)  # one class for each
    return signatures


def _rank_by_count(
    items: Sequence[str], counts: NDArray[np.intp], ranked_last: Collection[str] = ()
) -> tuple[list[str], NDArray[np.intp]]:
    """Return the distinct `items` by descending total of `counts`, and the rank of each item.

    Items beyond the end of `counts` count as 0. The items in `ranked_last` follow all others.
    """
    distinct_items = sorted(set(items))
    index_by_item = {item: index for index, item in enumerate(distinct_items)}
    indices = np.fromiter(map(index_by_item.__getitem__, items), np.intp, len(items))
    totals = np.bincount(indices[: len(counts)], counts, len(distinct_items))
    totals[[index_by_item[item] for item in ranked_last]] = -1
    order = np.argsort(-totals, kind="stable")
    return [distinct_items[index] for index in order.tolist()], np.argsort(order)[indices]


def _fit_weights(
    examples: TaggingExamples,
    feature_index: FeatureIndex,
    allowed_tags: NDArray[np.bool_],
    settings: TaggerSettings,
    progress: Progress,
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Train the perceptron on `examples`, and return its averaged transitions and weights."""
    word_classes = np.ascontiguousarray(examples.attributes[:, WORD_CLASS])
    perceptron = Perceptron(
        feature_index.feature_ids,
        examples.gold_tags,
        word_classes,
        allowed_tags.view(np.uint8),
        _MARGIN,
    )
    rng = np.random.default_rng(settings.seed)
    for _ in progress(range(settings.epochs), "training the tagger"):
        perceptron.run_epoch(rng.permutation(examples.sentence_bounds))
    return perceptron.compute_averaged_weights()


def _build_lexicon(
    examples: TaggingExamples,
    scores: NDArray[np.float32],
    allowed_tags: NDArray[np.bool_],
    settings: TaggerSettings,
) -> Lexicon:
    """Build the lexicon of `examples` from `scores`, the context-free scores of its entries.

    A word's candidates are its observed tags, and those `allowed_tags` of its class that score
    close to its best. A rare tag that the class does not allow is omitted, because no weights were
    trained against it.
    """
    classes, tag_counts = examples.entry_attributes[:, WORD_CLASS], examples.tag_counts
    is_allowed = allowed_tags[classes]
    min_fractions = np.where(is_allowed, settings.min_tag_fraction, _FREQUENT_TAG_FRACTION)
    is_observed = tag_counts > min_fractions * tag_counts.sum(axis=1, keepdims=True)
    is_candidate = is_observed | is_allowed
    is_candidate[~is_candidate.any(axis=1)] = is_candidate[UNKNOWN_HAN]
    scores = scores - np.where(is_candidate, scores, -np.inf).max(axis=1, keepdims=True)
    is_close = scores > -settings.max_score_deficit
    is_candidate[PLACEHOLDER_COUNT:] &= (is_observed | is_close)[PLACEHOLDER_COUNT:]
    return Lexicon.from_matrix(examples.words, classes, np.where(is_candidate, scores, -np.inf))
