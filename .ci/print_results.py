"""Print a digest of each result that must be the same on every platform."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import segmenter

TESTS = Path(__file__).resolve().parent.parent / "tests"
SEGMENTED, TAGGED = TESTS / "bundled/gcdt-test-slice.txt", TESTS / "bundled/gcdt-test-tags.txt"
CASES = ["text/cases.jsonl", "bundled/hard-cases.jsonl", "bundled/language-cases.jsonl"]


def iter_results() -> Iterator[tuple[str, object]]:
    """Yield the name and the value of each platform-independent result."""
    corpus = list(segmenter.Corpus(SEGMENTED))
    texts = ["".join(words) for words in corpus]
    for name in CASES:  # read as plain text, their JSON adds every kind of ASCII
        texts += (TESTS / name).read_text("utf-8").splitlines()
    bundled = segmenter.Segmenter()
    yield "words", bundled.cut_batch(texts, jobs=2)
    yield "fine words", segmenter.Segmenter(granularity="fine").cut_batch(texts)
    yield "search mode", list(map(bundled.cut_for_search, texts))
    yield "search terms", list(map(bundled.search_terms, texts))
    yield "tags", bundled.tag_batch(texts)
    yield "keywords", [word for word, _ in bundled.keywords(texts, top=100)]
    yield "counted model", segmenter.train(corpus).to_bytes(compress=False)
    yield "refined model", segmenter.train(corpus, refine=True).to_bytes(compress=False)
    tagged = segmenter.Corpus(TAGGED).tagged()
    yield "tagging model", segmenter.train(tagged, tags=True).to_bytes(compress=False)


# With an empty cache, each platform compiles the tables for itself.
with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
    os.environ["HMMSEG_CACHE"] = cache
    for name, result in iter_results():
        print(f"{name}: {hashlib.sha256(ascii(result).encode()).hexdigest()}")
