"""Supervised training: counting, then optional CRF refinement, tagger training and pruning."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain, islice
from os import PathLike
from typing import Any, Literal, NamedTuple, cast

from segmenter.errors import InputError
from segmenter.files import StrPath
from segmenter.files.corpus import (
    SAMPLE_SIZE,
    Sentence,
    TaggedSentence,
    TaggedWords,
    check_segmented,
    iter_tagged_sentences,
    iter_word_lists,
)
from segmenter.files.word_list import read_word_list
from segmenter.model.loader import CompiledModel
from segmenter.model.model import Model
from segmenter.model.vocabulary import LearnedWords
from segmenter.progress import Progress, hide_progress
from segmenter.tagging.finetune import (
    finetune_tagger,
    has_same_tag_set,
    validate_replacement_corpus,
)
from segmenter.tagging.tagger import Tagger
from segmenter.tagging.train import TaggerSettings, train_tagger
from segmenter.text.normalization import (
    add_radicals,
    load_default_fold,
    make_fold_function,
    replace_word_radicals,
)
from segmenter.training.counting import (
    DEFAULT_SMOOTHING,
    train_by_counting,
    validate_settings,
)
from segmenter.training.crf import CrfSettings, Sentences, train_crf
from segmenter.training.finetune import (
    Mismatch,
    compute_generalization_strength,
    find_all_mismatches,
    find_tag_mismatches,
    finetune_model,
)
from segmenter.training.lexicon import WordList, merge_word_lists
from segmenter.training.progress import track_steps
from segmenter.training.pruning import prune_model

_TEMPERATURE = 2.5  # training with a margin makes the scores overconfident by this factor
_HMM_WEIGHT = 0.5
_HMM_WEIGHT_WITH_WORD_LISTS = 0.3  # lower, because word lists make the CRF more accurate
# The CRF is trained for as many epochs as it takes to see this many words, within these bounds.
_TARGET_TRAINING_WORDS = 2_000_000
_MIN_EPOCHS = 3
_MAX_EPOCHS = 10

BaseTaggerStatus = Literal["continued", "replaced"]  # these strings are stored in `Model.history`


class TrainingResult(NamedTuple):
    """A trained model, and what fine-tuning did to its base."""

    model: Model
    base_tagger_status: BaseTaggerStatus | None  # None if it had no tagger, or none was trained
    generalization_strength: float  # 0 if the corrections stayed local, or there was no base


def train(
    sentences: Iterable[Sentence] | Iterable[TaggedSentence],
    order: int = 3,
    *,
    tags: bool = False,
    smoothing: float = DEFAULT_SMOOTHING,
    refine: bool = False,
    lexicons: Sequence[WordList | StrPath] = (),
    base: Model | StrPath | None = None,
    max_rows: int | None = None,
    seed: int = 0,
    progress: Progress = hide_progress,
    on_miss: Callable[[Mismatch], object] | None = None,
) -> Model:
    """Train a model on segmented sentences, or fine-tune an existing model on them.

    Plain counting streams the corpus. `refine`, `lexicons`, `base` and `tags` hold it in memory.

    Parameters
    ----------
    sentences : Corpus, or iterable of str or of list
        The training corpus. Each sentence is a list of words, or a string with spaces between its
        words. With `tags`, each is a list of (word, tag) pairs, or a string of word/tag items.
    order : {1, 2, 3}, default 3
        The length of the counted n-grams. A `base` keeps its own order.
    tags : bool, default False
        Whether to train a part-of-speech tagger too. The tagger of `base` is fine-tuned if the
        corpus uses its tag set, and is replaced otherwise, which requires 5,000 tagged words. The
        key "base_tagger" in the model's history records which.
    smoothing : float, default 0.5
        The additive smoothing constant, from 0 to 1e9. A `base` keeps its own value.
    refine : bool, default False
        Whether to train a conditional random field (CRF) and add its weights to the counted HMM.
    lexicons : list or tuple, optional
        Word lists to use as CRF features and add to the vocabulary. Each is a path, a collection
        of words, or a mapping from words to counts. Implies `refine`.
    base : Model, str or path-like, optional
        The model to fine-tune, its path, or "bundled". Implies `refine`.
    max_rows : int, optional
        Prune the result to this many bigram and trigram rows. By default, nothing is pruned.
    seed : int, default 0
        The random seed of CRF and tagger training.
    progress : callable, optional
        A wrapper for long loops, called as `progress(items, description)`, such as `tqdm.tqdm`.
    on_miss : callable, optional
        With `base`, called once for each sentence that the result does not reproduce. Its argument
        has the sentence's `number`, counting from 1, and the words `expected` and `found`.

    Returns
    -------
    Model
        The trained model.

    Raises
    ------
    InputError
        If the corpus is empty or not segmented, or `order`, `smoothing` or `max_rows` is out of
        range, or the corpus has another tag set than `base` and is too small to replace its tagger.
    ModelError
        If `base` is not a valid model file.
    TypeError
        If `sentences` is a single string or path, or `lexicons` is not a list or tuple.

    Examples
    --------
    >>> import segmenter
    >>> model = segmenter.train(["我 爱 程序员 。", "我 是 祖国 的 花朵 。"])
    >>> segmenter.Segmenter(model).cut("我爱祖国。")
    ['我', '爱', '祖国', '。']

    Fine-tune that model on a correction:

    >>> corrected = segmenter.train(["我 爱 程序 员 。"], base=model)
    >>> segmenter.Segmenter(corrected).cut("我爱程序员。")
    ['我', '爱', '程序', '员', '。']
    """
    return run_training(
        sentences,
        order,
        tags=tags,
        smoothing=smoothing,
        refine=refine,
        lexicons=lexicons,
        base=base,
        max_rows=max_rows,
        seed=seed,
        progress=progress,
        on_miss=on_miss,
    ).model


def run_training(
    sentences: Iterable[Sentence] | Iterable[TaggedSentence],
    order: int,
    *,
    tags: bool,
    smoothing: float,
    refine: bool,
    lexicons: Sequence[WordList | StrPath],
    base: Model | StrPath | None,
    max_rows: int | None,
    seed: int,
    progress: Progress,
    on_miss: Callable[[Mismatch], object] | None,
) -> TrainingResult:
    """Train a model, and return it with what fine-tuning did. `train` documents the parameters."""
    validate_settings(order, smoothing)
    if max_rows is not None and max_rows < 0:
        raise InputError(f"max_rows must be >= 0 or None, got {max_rows}")
    word_lists = _load_word_lists(lexicons)
    refine = refine or bool(word_lists) or base is not None

    tagged_corpus: list[TaggedWords] = []
    if tags:
        tagged_corpus = list(
            map(_normalize_tagged_words, iter_tagged_sentences(cast(Any, sentences)))
        )
        sentences = ([word for word, _ in sentence] for sentence in tagged_corpus)
    corpus = _validate_corpus(map(replace_word_radicals, iter_word_lists(cast(Any, sentences))))
    if refine:
        corpus = list(corpus)

    base_tagger_status, strength = None, 0.0
    compiled_base = None if base is None else CompiledModel.load(base)
    if compiled_base:
        with track_steps(progress, "loading the base"):
            base = compiled_base.model
        if tags and base.tagger:
            base_tagger_status = _choose_base_tagger_status(base.tagger, tagged_corpus)
        order, fold, smoothing = base.order, base.fold, base.smoothing
    else:
        fold = load_default_fold()
    # A streamed corpus has no total, and its reader reports the progress.
    sentences_to_count = progress(corpus, "counting n-grams") if refine else corpus
    model = train_by_counting(sentences_to_count, order, fold, smoothing)
    if refine:
        model, strength = _refine_model(
            model, compiled_base, list(corpus), word_lists, seed, progress
        )
    if tags:
        model = _add_tagger(model, compiled_base, base_tagger_status, tagged_corpus, seed, progress)
    if max_rows is not None:
        with track_steps(progress, "pruning"):
            model = prune_model(model, max_rows, word_lists)
    if compiled_base and on_miss:
        compiled = CompiledModel.load(model)
        for mismatch in find_all_mismatches(compiled, list(corpus), tagged_corpus, progress):
            on_miss(mismatch)
    return TrainingResult(model, base_tagger_status, strength)


def _load_word_lists(lexicons: Sequence[WordList | StrPath]) -> list[WordList]:
    """Load each of `lexicons` as a mapping from words, without radicals, to counts."""
    if not isinstance(lexicons, list | tuple):
        raise TypeError(
            "lexicons must be a list of word lists, such as [path] or [words], "
            f"got {type(lexicons).__name__}"
        )
    word_lists: list[WordList] = []
    for lexicon in lexicons:
        words = read_word_list(lexicon) if isinstance(lexicon, str | PathLike) else lexicon
        counts = merge_word_lists([words])
        normalized_counts: Counter[str] = Counter()
        for word, count in zip(replace_word_radicals(list(counts)), counts.values(), strict=True):
            normalized_counts[word] += count
        word_lists.append(normalized_counts)
    return word_lists


def _normalize_tagged_words(sentence: TaggedWords) -> TaggedWords:
    """Return `sentence` with each radical in its words replaced by its unified ideograph."""
    words = replace_word_radicals([word for word, _ in sentence])
    return [(word, tag) for word, (_, tag) in zip(words, sentence, strict=True)]


def _validate_corpus(sentences: Iterable[Sequence[str]]) -> Iterable[Sequence[str]]:
    """Return the non-empty `sentences`. Raise `InputError` if the first ones are not segmented."""
    sentences = filter(len, sentences)
    sample = list(islice(sentences, SAMPLE_SIZE))
    check_segmented(sample, "the corpus")
    return chain(sample, sentences)


def _refine_model(
    counted_model: Model,
    base: CompiledModel | None,
    corpus: Sentences,
    word_lists: list[WordList],
    seed: int,
    progress: Progress,
) -> tuple[Model, float]:
    """Fine-tune `base` on `corpus` if it is given; otherwise add CRF weights to `counted_model`.

    Return the model and the generalization strength, which is 0 without a `base`.
    """
    word_count = int(counted_model.counts.word_count)
    epochs = min(max(_TARGET_TRAINING_WORDS // word_count, _MIN_EPOCHS), _MAX_EPOCHS)
    settings = CrfSettings(epochs=epochs, seed=seed)
    history_entry = {
        "step": "refine",
        "words": word_count,
        "word_lists": len(word_lists),
        "seed": seed,
    }
    if base:
        return finetune_model(
            base, counted_model, corpus, word_lists, settings, history_entry, progress
        )
    fold = counted_model.fold
    model = counted_model.with_weights(
        train_crf(corpus, fold, settings, word_lists=word_lists, progress=progress),
        history_entry,
        hmm_weight=_HMM_WEIGHT_WITH_WORD_LISTS if word_lists else _HMM_WEIGHT,
        temperature=_TEMPERATURE,
        vocabulary=counted_model.vocabulary.add_counts(merge_word_lists(word_lists), fold),
    )
    return model, 0.0


def _choose_base_tagger_status(
    base_tagger: Tagger, tagged_corpus: Sequence[TaggedWords]
) -> BaseTaggerStatus:
    """Return whether `tagged_corpus` continues or replaces `base_tagger`.

    Raise `InputError` if it has another tag set and is too small to train a replacement.
    """
    if has_same_tag_set(base_tagger, tagged_corpus):
        return "continued"
    validate_replacement_corpus(base_tagger, tagged_corpus)
    return "replaced"


def _add_tagger(
    model: Model,
    base: CompiledModel | None,
    base_tagger_status: BaseTaggerStatus | None,
    tagged_corpus: Sequence[TaggedWords],
    seed: int,
    progress: Progress,
) -> Model:
    """Return `model` with a tagger trained on `tagged_corpus`.

    The tagger inherited from `base` is fine-tuned if `base_tagger_status` is "continued".
    """
    if base and model.tagger and base_tagger_status == "continued":
        corrections = {
            tagged_word
            for mismatch in find_tag_mismatches(base, progress(tagged_corpus, "finding tag errors"))
            for tagged_word in set(mismatch.expected).difference(mismatch.found)
        }
        should_generalize = compute_generalization_strength(len(corrections)) > 0
        tagger = finetune_tagger(
            model.tagger, tagged_corpus, seed, progress, should_generalize=should_generalize
        )
        learned_words = _clear_contradicted_tags(model, tagged_corpus)
    else:
        settings = TaggerSettings(seed=seed)
        tagger = train_tagger(tagged_corpus, model.fold, settings, progress=progress)
        learned_words = {word: entry._replace(tag="") for word, entry in model.own_words.items()}
    history_entry = {"step": "tags", "tags": len(tagger.tags), "seed": seed}
    if base_tagger_status:
        history_entry["base_tagger"] = base_tagger_status
    history = (*model.history, history_entry)
    return replace(model, tagger=tagger, own_words=learned_words, history=history)


def _clear_contradicted_tags(model: Model, tagged_corpus: Sequence[TaggedWords]) -> LearnedWords:
    """Return the learned words of `model`, without the tags that `tagged_corpus` contradicts.

    A learned word's tag overrides the tagger, so it would hide the correction.
    """
    fold_text = make_fold_function(add_radicals(model.fold))
    learned_tags = {fold_text(word): entry.tag for word, entry in model.own_words.items()}
    gold_pairs = {
        (fold_text(word), tag) for sentence in tagged_corpus for word, tag in sentence if tag
    }
    contradicted_words = {word for word, tag in gold_pairs if learned_tags.get(word, tag) != tag}
    return {
        word: entry._replace(tag="") if fold_text(word) in contradicted_words else entry
        for word, entry in model.own_words.items()
    }
