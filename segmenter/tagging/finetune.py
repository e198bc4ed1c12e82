"""Fine-tuning of a tagger on a corpus that uses its tag set.

The corpus's new tags and words are added first. The perceptron then learns what to add to the
tagger's weights.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segmenter.errors import InputError
from segmenter.files.corpus import TaggedWords
from segmenter.model.ngrams import Sparse
from segmenter.progress import Progress
from segmenter.tagging.perceptron_kernel import Perceptron
from segmenter.tagging.schema import Template
from segmenter.tagging.tagger import Features, Lexicon, Tagger, round_scores
from segmenter.tagging.tagger_kernel import (
    ATTRIBUTE_COUNT,
    PADDING_WORD,
    PLACEHOLDER_COUNT,
    UNKNOWN_HAN,
    WORD_CLASS,
    WORD_ID,
)
from segmenter.tagging.train import (
    FeatureIndex,
    build_features,
    compute_spelling_attributes,
    compute_template_keys,
    encode_corpus,
    find_sentence_bounds,
    join_words,
    pack_value_pairs,
    validate_no_whitespace,
    validate_tag_count,
)
from segmenter.text.normalization import make_fold_function

_PairCounts = Mapping[tuple[str, str], int]  # (folded word, tag) -> count

# The lexicon's first entries are so frequent that one sentence does not show all their uses.
_MAX_FREQUENT_ENTRIES = PLACEHOLDER_COUNT + 5000
# So far below a word's best score, which is 0, that the candidate wins only in trained contexts.
_NEW_CANDIDATE_SCORE = -120

# A tagger's most frequent words are punctuation and function words. New tags on those indicate a
# different tag set, whereas new tags on names and terms only extend the same one.
_FUNCTION_WORD_COUNT = 100
_MAX_NEW_TAG_FRACTION = 0.5
_MAX_FUNCTION_WORD_NEW_TAG_FRACTION = 0.1
# A smaller corpus is a correction: a tagger trained on it alone would know few words.
MIN_REPLACEMENT_WORDS = 5000
_MAX_QUOTED_TAGS = 5  # in an error message

_MIN_EPOCHS = 6
_WORD_BIGRAM_TEMPLATES = ("word-1 word", "word word+1")


class _Stage(NamedTuple):
    """The settings of one perceptron run."""

    template_names: Sequence[str]  # the context templates whose weights are trained
    first_trainable_word_id: int  # from this ID on, a word's context-free scores are trained too
    should_update_transitions: bool
    margin: int  # smaller than from scratch, so that tags that are already correct change little
    token_budget: int  # the number of epochs is this divided by the corpus size
    max_epochs: int


def has_same_tag_set(base: Tagger, sentences: Sequence[TaggedWords]) -> bool:
    """Return whether `sentences` use the tag set of `base`, allowing a few new tags for terms."""
    fold_text, known_tags = make_fold_function(base.fold), set(base.tags)
    function_words = set(islice(base.lexicon.words.split(), _FUNCTION_WORD_COUNT))
    pairs = [(word, tag) for sentence in sentences for word, tag in sentence if tag]
    has_new_tag = np.array([tag not in known_tags for _, tag in pairs], bool)
    is_function_word = np.array([fold_text(word) in function_words for word, _ in pairs], bool)
    return bool(
        has_new_tag.sum() <= _MAX_NEW_TAG_FRACTION * len(pairs)
        and (has_new_tag & is_function_word).sum()
        <= _MAX_FUNCTION_WORD_NEW_TAG_FRACTION * is_function_word.sum()
    )


def validate_replacement_corpus(base: Tagger, sentences: Sequence[TaggedWords]) -> None:
    """Raise `InputError` if `sentences`, in another tag set, are too few to replace `base`."""
    pairs = [(word, tag) for sentence in sentences for word, tag in sentence if tag]
    if len(pairs) >= MIN_REPLACEMENT_WORDS:
        return
    fold_text, default_tags = make_fold_function(base.fold), base.compute_default_tags()
    first_word_by_tag: dict[str, str] = {}
    for word, tag in pairs:
        if tag not in base.tags:
            first_word_by_tag.setdefault(tag, word)
    examples = []
    for tag, word in islice(first_word_by_tag.items(), _MAX_QUOTED_TAGS):
        base_tag = default_tags.get(fold_text(word))
        suggestion = f", where the base has {word}/{base_tag}" if base_tag else ""
        examples.append(f"{tag!r} (in {word}/{tag}{suggestion})")
    if len(first_word_by_tag) > _MAX_QUOTED_TAGS:
        examples.append(f"and {len(first_word_by_tag) - _MAX_QUOTED_TAGS} more")
    raise InputError(
        f"the base's tag set lacks {', '.join(examples)}. Replacing its tagger requires >= "
        f"{MIN_REPLACEMENT_WORDS:,} tagged words, got {len(pairs):,}. Use the base's tags, which "
        "`hmmseg info` lists, or train without --tags to keep its tagger. A new tag is accepted "
        "on terms, in sentences whose other words have the base's tags"
    )


def finetune_tagger(
    base: Tagger,
    sentences: Sequence[TaggedWords],
    seed: int,
    progress: Progress,
    *,
    should_generalize: bool,
) -> Tagger:
    """Return `base` with the words and tags of `sentences`, trained to correct its errors there.

    A correction changes a rare word's tag everywhere, and a frequent word's only next to the same
    words. If `should_generalize`, an earlier stage trains every context feature, so that the
    corpus's conventions carry over to other text. `seed` determines the order of the sentences.
    """
    id_by_pair, pair_ids = encode_corpus(sentences)
    fold_text = make_fold_function(base.fold)
    # Pair 0 is the padding.
    pairs = [(fold_text(word), tag) for word, tag in islice(id_by_pair, 1, None)]
    validate_no_whitespace({text for pair in pairs for text in pair})
    pair_counts = Counter[tuple[str, str]]()
    for pair, count in zip(pairs, np.bincount(pair_ids)[1:].tolist(), strict=True):
        pair_counts[pair] += count
    tagger = _add_words(_add_tags(base, pair_counts), pair_counts)

    attributes = _compute_attributes(tagger, [word for word, _ in pairs])[pair_ids]
    tag_id_by_pair = [len(tagger.tags), *(tagger.tags.index(tag) for _, tag in pairs)]
    gold_tags = np.array(tag_id_by_pair, np.uint8)[pair_ids]
    generalization = _Stage(
        [name for name in base.features if Template.from_name(name).has_context],
        first_trainable_word_id=0,
        should_update_transitions=True,
        margin=50,
        token_budget=1_000_000,
        max_epochs=100,
    )
    # Few features are trained here, by 1 per update, so a confident error takes many epochs.
    correction = _Stage(
        _WORD_BIGRAM_TEMPLATES,
        first_trainable_word_id=_count_frequent_entries(base),
        should_update_transitions=False,
        margin=20,
        token_budget=5_000_000,
        max_epochs=2000,
    )
    for stage in [generalization, correction] if should_generalize else [correction]:
        tagger = _run_stage(tagger, attributes, gold_tags, stage, seed, progress)
    return tagger


def _count_frequent_entries(tagger: Tagger) -> int:
    """Return how many leading lexicon entries of `tagger` are placeholders or frequent words."""
    return min(_MAX_FREQUENT_ENTRIES, len(tagger.lexicon.sizes))


def _add_tags(tagger: Tagger, pair_counts: _PairCounts) -> Tagger:
    """Return `tagger` extended with the tags in `pair_counts` that it lacks.

    Most new tags are for terms, so each starts with the transitions of tag 0, the most frequent.
    """
    new_tags = sorted({tag for _, tag in pair_counts}.difference(tagger.tags))
    tags = (*tagger.tags, *new_tags)
    validate_tag_count(len(tags))
    old_padding_tag, new_padding_tag = len(tagger.tags), len(tags)
    source_ids = [*range(len(tagger.tags)), *[0] * len(new_tags), old_padding_tag]
    transitions = tagger.transitions[np.ix_(source_ids, source_ids)]
    is_padding = tagger.lexicon.compute_candidate_word_ids() == PADDING_WORD
    candidate_tags = np.where(is_padding, new_padding_tag, tagger.lexicon.tags)
    lexicon = tagger.lexicon._replace(tags=candidate_tags.astype(np.uint32))
    features = {
        name: Features(values, np.pad(weights, ((0, 0), (0, len(new_tags)))))
        for name, (values, weights) in tagger.features.items()
    }
    return Tagger(tags, tagger.fold, transitions, lexicon, features)


def _add_words(tagger: Tagger, pair_counts: _PairCounts) -> Tagger:
    """Return `tagger` with each tag in `pair_counts` among the candidates of its word.

    A new word gets only the corpus's tags. So does a rare word that had none of them.
    """
    tag_counts_by_word = defaultdict[str, Counter[int]](Counter)
    for (word, tag), count in pair_counts.items():
        tag_counts_by_word[word][tagger.tags.index(tag)] = count
    attributes = compute_spelling_attributes(join_words(tag_counts_by_word), tagger.fold)
    placeholder_ids = attributes[:, WORD_ID].tolist()

    lexicon, max_new_words = tagger.lexicon, len(tag_counts_by_word)
    id_by_word, best_tags = lexicon.build_word_index(), lexicon.compute_best_tags()
    scores = lexicon.to_matrix(len(tagger.tags) + 1, extra_rows=max_new_words)
    classes, class_by_tag = np.pad(lexicon.classes, (0, max_new_words)), _find_modal_classes(tagger)
    for (word, tag_counts), placeholder_id in zip(
        tag_counts_by_word.items(), placeholder_ids, strict=True
    ):
        is_new_non_han = word not in id_by_word and placeholder_id != UNKNOWN_HAN
        if is_new_non_han and set(tag_counts) == {best_tags[placeholder_id]}:
            continue  # its placeholder already gives this number, symbol or Latin word its tag
        word_id = id_by_word.setdefault(word, PLACEHOLDER_COUNT + len(id_by_word))
        word_scores, corpus_tags = scores[word_id], list(tag_counts)
        is_candidate = np.isfinite(word_scores)
        if word_id < _count_frequent_entries(tagger) or is_candidate[corpus_tags].any():
            word_scores[[tag for tag in corpus_tags if not is_candidate[tag]]] = (
                _NEW_CANDIDATE_SCORE
            )
        else:
            word_scores[:] = -np.inf
            word_scores[corpus_tags] = 0
            [(most_frequent_tag, _)] = tag_counts.most_common(1)
            classes[word_id] = class_by_tag[most_frequent_tag]
    entry_count = PLACEHOLDER_COUNT + len(id_by_word)
    words = join_words(id_by_word)
    return replace(
        tagger, lexicon=Lexicon.from_matrix(words, classes[:entry_count], scores[:entry_count])
    )


def _find_modal_classes(tagger: Tagger) -> NDArray[np.uint32]:
    """Return, for each tag ID, the most common class among the entries whose best tag it is.

    A tag that is no word's best gets the class of UNKNOWN_HAN.
    """
    classes, best_tags = tagger.lexicon.classes, tagger.lexicon.compute_best_tags()
    class_by_tag = np.full(len(tagger.tags), classes[UNKNOWN_HAN])
    for tag_id in np.unique(best_tags[PLACEHOLDER_COUNT:]):
        class_by_tag[tag_id] = np.bincount(classes[best_tags == tag_id]).argmax()
    return class_by_tag


def _compute_attributes(tagger: Tagger, words: list[str]) -> NDArray[np.uint32]:
    """Return the attributes that `tagger` gives the padding word, and then each of `words`."""
    word_attributes = compute_spelling_attributes(join_words(words), tagger.fold)
    placeholder_ids = word_attributes[:, WORD_ID]
    id_by_word = tagger.lexicon.build_word_index()
    attributes = np.vstack([np.zeros((1, ATTRIBUTE_COUNT), np.uint32), word_attributes])
    attributes[:, WORD_ID] = [PADDING_WORD, *map(id_by_word.get, words, placeholder_ids)]
    attributes[:, WORD_CLASS] = tagger.lexicon.classes[attributes[:, WORD_ID]]
    return attributes


def _run_stage(
    tagger: Tagger,
    attributes: NDArray[np.uint32],
    gold_tags: NDArray[np.uint8],
    stage: _Stage,
    seed: int,
    progress: Progress,
) -> Tagger:
    """Train `stage` on the tokens' `attributes` and `gold_tags`, and add the result to `tagger`.

    The lexicon must already cover the corpus, so that only a token's lexicon scores and context
    features determine its tag.
    """
    word_ids = np.ascontiguousarray(attributes[:, WORD_ID])
    lexicon_scores = tagger.lexicon.to_matrix(len(tagger.tags) + 1)
    base_scores = round_scores(lexicon_scores)[word_ids]
    for name, group in tagger.features.items():
        if Template.from_name(name).has_context:
            keys = compute_template_keys(attributes, name).view(np.int64)
            base_scores[:, :-1] += _to_sparse_weights(group).get_values(keys).astype(np.int16)

    template_names = ["word", *stage.template_names]
    feature_index = FeatureIndex(attributes, len(tagger.tags), template_names, min_count=1)
    is_frozen = word_ids < stage.first_trainable_word_id
    feature_index.feature_ids[is_frozen, template_names.index("word")] = 0
    allowed_tags = np.isfinite(lexicon_scores).view(np.uint8)
    # Each word is its own class, so that its lexicon entry determines its candidates.
    perceptron = Perceptron(
        feature_index.feature_ids, gold_tags, word_ids, allowed_tags, stage.margin
    )
    perceptron.set_base_model(
        tagger.transitions, base_scores, should_update_transitions=stage.should_update_transitions
    )
    epoch_count = min(max(stage.token_budget // len(gold_tags), _MIN_EPOCHS), stage.max_epochs)
    rng, sentence_bounds = np.random.default_rng(seed), find_sentence_bounds(word_ids)
    for _ in progress(range(epoch_count), "fine-tuning the tagger"):
        perceptron.run_epoch(rng.permutation(sentence_bounds))
    transitions, weights = perceptron.compute_averaged_weights()

    distinct_ids, first_indices = np.unique(word_ids, return_index=True)
    lexicon_scores[distinct_ids] += feature_index.compute_context_free_scores(
        attributes[first_indices], weights
    )
    lexicon = Lexicon.from_matrix(tagger.lexicon.words, tagger.lexicon.classes, lexicon_scores)
    learned_features = feature_index.select_features(weights[:, :-1], min_weight=1)
    features = dict(tagger.features)
    for name in stage.template_names:
        features[name] = _sum_features(learned_features[name], tagger.features.get(name))
    return replace(
        tagger, transitions=round_scores(transitions), lexicon=lexicon, features=features
    )


def _to_sparse_weights(features: Features) -> Sparse:
    """Index the weights of `features` by key, as int16 so that sums do not overflow."""
    keys = pack_value_pairs(*features.values.T)
    return Sparse.from_unsorted(keys.view(np.int64), features.weights.astype(np.int16))


def _sum_features(*groups: Features | None) -> Features:
    """Merge `groups` of one template's features by summing their weights. None is skipped."""
    keys, weights = Sparse.sum(_to_sparse_weights(group) for group in groups if group)
    return build_features(keys.view(np.uint64), weights)
