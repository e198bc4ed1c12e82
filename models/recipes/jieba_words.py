"""Build the extra compounds of `segmenter.jieba`: `python -m models.recipes.jieba_words DATA`.

Programs written for jieba look up its common words, such as 两个 and 不敢, which are two words each
in the bundled model's standard. The list contains only what that model lacks, so build the model
first. The build is deterministic.
"""

from pathlib import Path

import click
import regex

from segmenter import Model

from .. import JIEBA_WORDS_PATH, MODEL_PATH
from . import labels, sources
from .compounds import MIN_ATTESTED_COUNT, find_splittable_words
from .labels import LabelledText
from .sources import WordLists
from .usage import NOUN_TAGS, UsageStatistics
from .vocabulary import estimate_frequencies

_MIN_DICTIONARY_COUNT = 20  # in jieba's dictionary
# jieba's HMM outputs some common words that its dictionary lacks, such as 这是 and 两人. Its IDF
# table was counted from its output, so it contains them.
_MAX_IDF = 9.5
_HAN_PAIR_PATTERN = regex.compile(r"\p{Han}{2}")
_PREDICATE_TAGS = ("AD", "VV")


def select_jieba_words(model: Model, word_lists: WordLists, text: LabelledText) -> dict[str, int]:
    """Return the frequencies of jieba's common two-character words that `model` may split."""
    pairs = _find_common_pairs(word_lists) - model.vocabulary.joined.as_dict().keys()
    usage = UsageStatistics(text, word_lists, pairs)
    words = [
        word for word in find_splittable_words(pairs, model) if not _is_ambiguous_noun(word, usage)
    ]
    frequencies = estimate_frequencies(words, word_lists)
    return {word: round(frequency) for word, frequency in frequencies.items()}


def _find_common_pairs(word_lists: WordLists) -> set[str]:
    """Return the two-character words that are frequent in jieba's dictionary or IDF table."""
    jieba_counts, wordfreq_counts = (
        word_lists.read_counts("jieba"),
        word_lists.read_counts("wordfreq"),
    )
    words = {word for word, count in jieba_counts.items() if count >= _MIN_DICTIONARY_COUNT}
    for entry, idf in sources.read_rows(word_lists.data_directory, "jieba-idf"):
        word = word_lists.fold_text(entry)
        if float(idf) <= _MAX_IDF and word in wordfreq_counts:
            words.add(word)
    return set(filter(_HAN_PAIR_PATTERN.fullmatch, words))


def _is_ambiguous_noun(word: str, usage: UsageStatistics) -> bool:
    """Return whether `word` is a noun that also occurs as two words before or in a predicate.

    For example, 中将 must not be merged in 版本|中|将|加入.
    """
    split_count = usage.count_splits(word, first_tags=("LC", "AD"), second_tags=_PREDICATE_TAGS)
    noun_count = usage.count_tagged(word, NOUN_TAGS)
    is_mostly_noun = 2 * noun_count > usage.word_counts[word]
    return is_mostly_noun and min(noun_count, split_count) >= MIN_ATTESTED_COUNT


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "-o", "--output", type=Path, default=JIEBA_WORDS_PATH, help="By default, the bundled file."
)
def main(data: Path, output: Path) -> None:
    model = Model.load(MODEL_PATH)
    texts = [LabelledText.read(data, path) for path in sorted(labels.LABEL_DIRECTORY.glob("*.npz"))]
    words = select_jieba_words(model, WordLists(data, model.fold), LabelledText.concatenate(texts))
    output.write_bytes("".join(f"{word} {count}\n" for word, count in words.items()).encode())


if __name__ == "__main__":
    main()
