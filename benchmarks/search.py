"""Search: recall of the document that a query was sampled from, and term extraction speed.

Each gold sentence is a document, in the script of its set. One word and one phrase of it are
sampled as queries, and each is run in both scripts. Every word of a query must match.
"""

import random
import sqlite3
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from statistics import mean

import jieba
import opencc
import rjieba

from benchmarks.harness import COMPARISON_HEADER, TEST_SETS, Bench, make_loop_job, print_table
from benchmarks.library import load_text_samples
from segmenter import Segmenter
from segmenter.integrations.sqlite import index_terms, match_query

SearchFunction = Callable[[str], set[int]]  # from a query to the IDs of the matching documents
Query = tuple[str, int]  # the query text and the ID of its source document

SCRIPT_CONVERTERS = {
    "simplified": opencc.OpenCC("t2s").convert,
    "traditional": opencc.OpenCC("s2tw").convert,
}
_MAX_PHRASE_LENGTH = 4
_MIN_RECALL = 99.5


def run_section(bench: Bench) -> None:
    """Print the search tables."""
    header = ["index", "queries", "words", "runs of words", "target", "precision, words"]
    print_table("Recall, with every word of the query required", header, _measure_recall(bench))
    print_table("Making terms; rjieba's search mode", COMPARISON_HEADER, _measure_speed(bench))


def _measure_recall(bench: Bench) -> Iterator[list[str]]:
    """Yield the recall and precision of each index, with queries in each script."""
    sentences = [words for name in TEST_SETS for words in bench.read_gold(name)]
    texts = list(map("".join, sentences))
    words, phrase_queries = (
        _sample_queries(sentences, 1, 1),
        _sample_queries(sentences, 2, _MAX_PHRASE_LENGTH),
    )
    normalized_texts = list(map(_normalize_text, texts))
    segmenter = Segmenter()
    for name, search, minimum in [
        (
            "jieba, search mode",
            _build_inverted_index(texts, jieba.lcut_for_search, jieba.lcut),
            None,
        ),
        (
            "hmmseg, search mode",
            _build_inverted_index(texts, segmenter.cut_for_search, segmenter.cut),
            None,
        ),
        ("hmmseg, `search_terms` in SQLite", _build_sqlite_index(texts, segmenter), _MIN_RECALL),
    ]:
        for script, convert_script in SCRIPT_CONVERTERS.items():
            recalls = [
                100
                * mean(
                    document_id in search(convert_script(query)) for query, document_id in queries
                )
                for queries in (words, phrase_queries)
            ]
            # A match is correct if the normalized query is a substring of the document.
            is_correct = [
                normalized_query in normalized_texts[document_id]
                for query, normalized_query in {
                    (query, _normalize_text(query)) for query, _ in words
                }
                for document_id in search(convert_script(query))
            ]
            target_cell = (
                bench.check_target(f"{name}, {script}", min(recalls), minimum=minimum)
                if minimum
                else ""
            )
            recall_cells = [f"{recall:.1f}%" for recall in recalls]
            yield [name, script, *recall_cells, target_cell, f"{100 * mean(is_correct):.1f}%"]


def _normalize_text(text: str) -> str:
    """Convert `text` to simplified characters, NFKC and folded case."""
    return unicodedata.normalize("NFKC", SCRIPT_CONVERTERS["simplified"](text)).casefold()


def _sample_queries(sentences: list[list[str]], min_words: int, max_words: int) -> list[Query]:
    """Sample from each of `sentences` a phrase of `min_words` to `max_words` words.

    A phrase must have at least two characters and no punctuation.
    """
    generator, queries = random.Random(0), []
    for document_id, words in enumerate(sentences):
        word_count = generator.randint(min_words, max_words)
        phrases = [
            "".join(words[start : start + word_count])
            for start in range(len(words) - word_count + 1)
        ]
        if candidates := [phrase for phrase in phrases if len(phrase) > 1 and phrase.isalnum()]:
            queries.append((generator.choice(candidates), document_id))
    return queries


def _build_inverted_index(
    texts: list[str], extract_terms: Callable[[str], list[str]], cut: Callable[[str], list[str]]
) -> SearchFunction:
    """Index `texts` by `extract_terms` and return a search function; `cut` splits queries."""
    postings = defaultdict(set)
    for document_id, text in enumerate(texts):
        for term in extract_terms(text):
            postings[term].add(document_id)
    return lambda query: set.intersection(*(postings[word] for word in cut(query)))


def _build_sqlite_index(texts: list[str], segmenter: Segmenter) -> SearchFunction:
    """Index `texts` in an in-memory FTS5 table and return its search function."""
    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE docs USING fts5(terms)")
    rows = enumerate(index_terms(text, segmenter) for text in texts)
    database.executemany("INSERT INTO docs (rowid, terms) VALUES (?, ?)", rows)
    statement = "SELECT rowid FROM docs WHERE docs MATCH ?"
    return lambda query: {
        row_id for (row_id,) in database.execute(statement, [match_query(query, segmenter)])
    }


def _measure_speed(bench: Bench) -> Iterator[list[str]]:
    """Yield rows that compare term extraction with rjieba's `cut_for_search`."""
    segmenter, texts = Segmenter(), load_text_samples(bench)
    for name in ("clauses", "simplified", "one large string"):
        hmmseg_job = make_loop_job(segmenter.search_terms, texts[name])
        peer_job = make_loop_job(rjieba.cut_for_search, texts[name])
        yield bench.compare_speed(f"`search_terms`, {name}", hmmseg_job, peer_job, 2)
    hmmseg_job = make_loop_job(partial(index_terms, segmenter=segmenter), texts["simplified"])
    peer_job = make_loop_job(
        lambda text: " ".join(rjieba.cut_for_search(text)), texts["simplified"]
    )
    yield bench.compare_speed("`index_terms`, simplified; with `join`", hmmseg_job, peer_job, 2)
