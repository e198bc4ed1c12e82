"""Accuracy thresholds for the bundled tagger and keywords, with a margin for retraining."""

import json
from pathlib import Path

import segmenter
from segmenter import Corpus

FIXTURE_DIRECTORY = Path(__file__).parent
# Broad classes that the Penn Chinese Treebank's tags and the bundled ones agree on.
TAGS_BY_CLASS = {
    "noun": "NN NT n vn an t s",
    "name": "NR nr ns nt nz",
    "verb": "VV VC VE v",
    "adjective": "VA JJ a b",
    "adverb": "AD d ad",
    "number": "CD OD m",
    "preposition": "P p",
}
CLASS_BY_TAG = {tag: name for name, tags in TAGS_BY_CLASS.items() for tag in tags.split()}


def test_bundled_tagger_meets_held_out_accuracy_thresholds(bundled):
    matches_by_class = {name: [] for name in TAGS_BY_CLASS}
    for sentence in Corpus(FIXTURE_DIRECTORY / "gcdt-test-tags.txt").tagged():
        actual = bundled.tag_words(word for word, _ in sentence)
        for (word, expected), (_, tag) in zip(sentence, actual, strict=True):
            if expected in CLASS_BY_TAG and not word.isascii():
                matches_by_class[CLASS_BY_TAG[expected]].append(
                    CLASS_BY_TAG.get(tag) == CLASS_BY_TAG[expected]
                )
    recalls = {name: sum(matches) / len(matches) for name, matches in matches_by_class.items()}
    accuracy = sum(map(sum, matches_by_class.values())) / sum(map(len, matches_by_class.values()))
    assert accuracy > 0.85, recalls
    assert min(recalls.values()) > 0.6, recalls


def test_keywords_meet_f1_threshold_across_domains():
    cases = list(
        map(json.loads, (FIXTURE_DIRECTORY / "keyword-cases.jsonl").read_bytes().splitlines())
    )
    true_positive_count = sum(
        word in case["keywords"]
        for case in cases
        for word, _ in segmenter.keywords(case["text"], 5)
    )
    f1 = 2 * true_positive_count / sum(5 + len(case["keywords"]) for case in cases)
    assert f1 > 0.68
