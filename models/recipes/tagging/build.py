"""Build the bundled tagger: `python -m models.recipes.tagging.build DATA`.

It is trained on the words of the bundled model and the compounds of the jieba adapter, so build
both first. The build is deterministic.
"""

from collections import Counter
from pathlib import Path

import click
from tqdm import tqdm

from segmenter import Model, Segmenter
from segmenter.model.schema import write_fields
from segmenter.progress import Progress, hide_progress
from segmenter.tagging.serialization import encode_tagger
from segmenter.tagging.tagger import Tagger
from segmenter.tagging.train import TaggerSettings, WordTagCounts, train_tagger

from ... import JIEBA_WORDS_PATH, MODEL_PATH, TAGGER_PATH
from .. import labels
from ..labels import LabelledText
from ..sources import WordLists
from .compounds import infer_compound_tags
from .corpus import build_tagged_sentences
from .lexicon import TaggedSentence, TagLexicon, build_tag_lexicon
from .short_sentences import generate_short_sentences
from .substitution import substitute_frequent_words

# Fewer templates and candidate tags than `train --tags` uses. The others gain little on the
# teacher's labels.
SETTINGS = TaggerSettings(
    templates=(
        *("word", "class", "last", "first second", "penultimate last"),
        *("shape first", "shape second", "shape penultimate", "shape last"),
        *("word-1", "word+1", "last+1", "word-1 word", "word word+1"),
        *("class-1 word", "word class+1", "class-2 class-1", "class-1 class+1", "class+1 class+2"),
    ),
    epochs=6,
    min_feature_count=3,
    min_feature_weight=6,
    min_tag_fraction=0.02,
    max_score_deficit=30,
)
_WORD_LIST_PREFIXES = ("thuocl", "medical-diagnoses")  # sources without sentence context
_MAX_LEXICON_COUNT = 20  # caps a word's lexicon counts, which are added to its corpus counts
_MIN_LEXICON_COUNT = 3  # for a word outside the model's vocabulary


def build_tagger(
    data_directory: Path, label_directory: Path, model: Model, progress: Progress = hide_progress
) -> Tagger:
    """Train a tagger for `model`'s words on the teacher-labelled text and the word lists."""
    word_lists = WordLists(data_directory, model.fold)
    lexicon = build_tag_lexicon(word_lists)
    lexicon.tag_counts.update(infer_compound_tags(model, lexicon))
    sentences = _build_corpus(label_directory, model, word_lists, lexicon)
    sentences += list(generate_short_sentences(sentences))
    lexicon_counts = _select_lexicon_counts(lexicon, model)
    # Most words that occur once are names or teacher errors, and would double the lexicon's size.
    known_words = {word for word, count in _count_words(sentences).items() if count > 1}
    known_words.update(word for word, _ in lexicon_counts)
    substitute_frequent_words(sentences, word_lists, lexicon)
    unknown_words = _count_words(sentences).keys() - known_words
    return train_tagger(sentences, model.fold, SETTINGS, lexicon_counts, progress, unknown_words)


def _build_corpus(
    label_directory: Path, model: Model, word_lists: WordLists, lexicon: TagLexicon
) -> list[TaggedSentence]:
    """Return every source's tagged sentences: half coarse, a quarter fine, a quarter as jieba."""
    coarse, fine = Segmenter(model), Segmenter(model, granularity="fine")
    segmenters = [coarse, coarse, fine, Segmenter(model, user_words=_read_jieba_words())]
    sentences = []
    for path in sorted(label_directory.glob("*.npz")):
        if not path.stem.startswith(_WORD_LIST_PREFIXES):
            text = LabelledText.read(word_lists.data_directory, path)
            sentences += build_tagged_sentences(text, segmenters, word_lists, lexicon)
    return sentences


def _read_jieba_words() -> list[str]:
    return [line.split()[0] for line in JIEBA_WORDS_PATH.read_text("utf-8").splitlines()]


def _count_words(sentences: list[TaggedSentence]) -> Counter[str]:
    return Counter(word for sentence in sentences for word, _ in sentence)


def _select_lexicon_counts(lexicon: TagLexicon, model: Model) -> WordTagCounts:
    """Return capped (word, tag) counts for the words of `lexicon` that `model` may output."""
    vocabulary = {*model.vocabulary.get_counts(), *_read_jieba_words()}
    segmenter = Segmenter(model)
    return {
        (word, tag): count * min(1, _MAX_LEXICON_COUNT / counts.total())
        for word, counts in sorted(lexicon.tag_counts.items())
        if word in vocabulary
        or (counts.total() >= _MIN_LEXICON_COUNT and segmenter.cut(word) == [word])
        for tag, count in counts.items()
    }


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "-o", "--output", type=Path, default=TAGGER_PATH, help="By default, the bundled file."
)
def main(data: Path, output: Path) -> None:
    tagger = build_tagger(data, labels.LABEL_DIRECTORY, Model.load(MODEL_PATH), tqdm)
    output.write_bytes(write_fields({"tagger": encode_tagger(tagger)}, compress=True))


if __name__ == "__main__":
    main()
