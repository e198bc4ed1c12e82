"""Fit the person-name classifier that `adapt` uses, and write people.json.

Users adapt to text that the bundled model has never seen. So each training text is segmented and
tagged by a model that was not trained on it: the bundled model, or else the model of release 0.2.0,
which is read from the git history.
"""

import json
import math
import subprocess
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, compress
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from segmenter.bundled import PERSON_CLASSIFIER_PATH

from segmenter.model.loader import CompiledModel
from segmenter.model.ngrams import FloatArray
from segmenter.model.source import FileSource
from segmenter.progress import hide_progress
from segmenter.text.normalization import load_default_fold
from segmenter.training.candidate_statistics import (
    Candidates,
    build_fine_engine,
    collect_candidate_statistics,
)
from segmenter.training.person_names import (
    PersonClassifier,
    compute_sigmoid,
    select_name_candidates,
)
from segmenter.training.spooling import spool_texts

from . import labels, sources

Label = bool | None  # whether a string is a person name; None if that is uncertain
Labeler = Callable[[str], Label]

# The bundled model was not trained on these. people.txt lists all their person names.
_UNSEEN_SOURCES = [
    *("vernacular-xiyouji", "fiction-yudafu", "fiction-linhuiyin", "fiction-zhuziqing"),
    *("travel-food-taiwan", "informal-blog"),
]
# The teacher labelled a part of each of these after release 0.2.0. people.txt adds to its labels.
_TEACHER_LABELED_SOURCES = [
    *("vernacular-sanguo", "vernacular-hongloumeng", "vernacular-ming-qing", "fiction-xiaohong"),
    *("fiction-xudishan", "gov-work-reports", "medical-mtf-wiki", "people-business-taiwan"),
    "game-cataclysm",
]
_RELEASE_0_2_0_COMMIT = "0722a48"
_NAME_LABELS_PATH = Path(__file__).with_name("people.txt")

# Each text is also used in slices, which simulate short books.
_SLICE_LENGTH = 100_000  # characters
_MAX_SLICES = 8

_MIN_SURNAME_COUNT = 30
_MIN_CHARACTER_COUNT = 100

# Limits on the fraction of a string's occurrences that the teacher labels as a person. A string
# between the two is uncertain, and so is one with fewer than `_MIN_TEACHER_OCCURRENCES`.
_MIN_PERSON_FRACTION = 0.5
_MAX_NON_PERSON_FRACTION = 0.15
_MIN_TEACHER_OCCURRENCES = 2

_NEWTON_ITERATIONS = 15
_L2_PENALTY = 1.0  # on the weights of standardized features


class Examples(NamedTuple):
    """The labelled candidates of one text. Each array has one entry per candidate."""

    features: dict[str, FloatArray]
    is_person: FloatArray
    occurrences: FloatArray


@click.command(help=__doc__)
@click.argument(
    "data_directory", metavar="DATA", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
def main(data_directory: Path) -> None:
    untrained = build_untrained_classifier(data_directory)
    weights = fit_weights(list(iter_examples(data_directory, untrained)))
    document = json.dumps(untrained._replace(weights=weights)._asdict(), ensure_ascii=False)
    PERSON_CLASSIFIER_PATH.write_text(document + "\n", "utf-8")


def build_untrained_classifier(data_directory: Path) -> PersonClassifier:
    """Build a classifier with no weights from the name lists in `data_directory`."""
    word_lists = sources.WordLists(data_directory, load_default_fold())
    surnames = [
        name
        for name, count in word_lists.read_counts("surnames").items()
        if count >= _MIN_SURNAME_COUNT or len(name) > 1
    ]
    name_characters = {
        char: round(math.log(count / _MIN_CHARACTER_COUNT), 1)
        for char, count in word_lists.read_counts("given-name-characters").items()
        if count > _MIN_CHARACTER_COUNT
    }
    return PersonClassifier({}, surnames, name_characters)


def iter_examples(data_directory: Path, classifier: PersonClassifier) -> Iterator[Examples]:
    """Yield the examples of each source text and of its slices, with `classifier`'s features."""
    bundled_engine = build_fine_engine(CompiledModel.load(None))
    release_engine = build_fine_engine(_load_model_0_2_0())
    labels_by_source = _read_name_labels()
    for source in _UNSEEN_SOURCES + _TEACHER_LABELED_SOURCES:
        is_unseen = source in _UNSEEN_SOURCES
        engine = bundled_engine if is_unseen else release_engine
        name_labels = labels_by_source.get(source, {})
        fallback_labeler = (
            (lambda _: False) if is_unseen else _build_teacher_labeler(data_directory, source)
        )
        text = sources.read_text(data_directory, f"raw/{source}.txt")
        starts = range(0, len(text) - _SLICE_LENGTH // 2, _SLICE_LENGTH)[:_MAX_SLICES]
        for sample in [text, *(text[start : start + _SLICE_LENGTH] for start in starts)]:
            with spool_texts(sample.splitlines()) as read_chunks:
                statistics = collect_candidate_statistics(
                    read_chunks, engine, engine, hide_progress
                )
            yield _build_examples(Candidates(statistics), classifier, name_labels, fallback_labeler)


def fit_weights(example_sets: list[Examples]) -> dict[str, float]:
    """Fit a logistic regression to `example_sets` by Newton's method; return each feature's weight.

    Each example is weighted by the square root of its occurrences, so that an error on a frequent
    string costs more.
    """
    feature_names = list(example_sets[0].features)
    features = np.concatenate(
        [np.column_stack(list(examples.features.values())) for examples in example_sets]
    )
    targets = np.concatenate([examples.is_person for examples in example_sets])
    sample_weights = np.sqrt(np.concatenate([examples.occurrences for examples in example_sets]))
    sample_weights /= sample_weights.mean()
    penalty = _L2_PENALTY * np.diag(features.var(0))
    weights = np.zeros(len(feature_names))
    for _ in range(_NEWTON_ITERATIONS):
        predicted = compute_sigmoid(features @ weights)
        gradient = features.T @ (sample_weights * (predicted - targets)) + penalty @ weights
        curvature = sample_weights * predicted * (1 - predicted)
        hessian = (features.T * curvature) @ features + penalty
        weights -= np.linalg.solve(hessian, gradient)
    return dict(zip(feature_names, weights.round(3).tolist(), strict=True))


def _build_examples(
    candidates: Candidates,
    classifier: PersonClassifier,
    name_labels: dict[str, Label],
    fallback_labeler: Labeler,
) -> Examples:
    """Label the `candidates` that `classifier` would score, and drop the uncertain ones.

    `fallback_labeler` labels the strings that are not in `name_labels`.
    """
    is_kept = select_name_candidates(candidates)
    candidate_labels = [
        name_labels[string] if string in name_labels else fallback_labeler(string)
        for string in compress(candidates.strings, is_kept)
    ]
    is_kept[is_kept] = [label is not None for label in candidate_labels]
    features = classifier.extract_features(candidates)
    return Examples(
        features={name: values[is_kept] for name, values in features.items()},
        is_person=np.array([label for label in candidate_labels if label is not None], float),
        occurrences=candidates.occurrences[is_kept],
    )


def _load_model_0_2_0() -> CompiledModel:
    """Load the bundled model and tagger of release 0.2.0 from the git history."""

    def read_release_file(name: str) -> bytes:
        command = ["git", "show", f"{_RELEASE_0_2_0_COMMIT}:models/{name}.json.gz"]
        directory = Path(__file__).parent
        return subprocess.run(command, cwd=directory, check=True, capture_output=True).stdout

    return CompiledModel(
        FileSource(read_release_file("bundled"), tagger_data=read_release_file("tagger"))
    )


def _read_name_labels() -> dict[str, dict[str, Label]]:
    """Parse people.txt into the labels of each source. A leading "?" marks an uncertain name."""
    labels_by_source: dict[str, dict[str, Label]] = {}
    _header_comment, *paragraphs = _NAME_LABELS_PATH.read_text("utf-8").split("\n\n")
    for paragraph in paragraphs:
        source, *names = paragraph.split()
        labels_by_source[source.removesuffix(":")] = {
            name.removeprefix("?"): None if name.startswith("?") else True for name in names
        }
    return labels_by_source


def _build_teacher_labeler(data_directory: Path, source: str) -> Labeler:
    """Return a function that labels a string by how often the teacher marks it PER in `source`."""
    labeled_text = labels.LabelledText.read(
        data_directory, labels.LABEL_DIRECTORY / f"{source}.npz"
    )
    words = list(chain.from_iterable(labeled_text.sentences))
    text = "".join(words)
    person_counts = Counter(compress(words, labeled_text.name_types == "PER"))

    def label_string(string: str) -> Label:
        occurrences = text.count(string)
        if occurrences < _MIN_TEACHER_OCCURRENCES:
            return None
        person_fraction = person_counts[string] / occurrences
        if _MAX_NON_PERSON_FRACTION <= person_fraction < _MIN_PERSON_FRACTION:
            return None
        return person_fraction >= _MIN_PERSON_FRACTION

    return label_string


if __name__ == "__main__":
    main()
