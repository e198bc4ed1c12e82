"""Ranked retrieval: the mean reciprocal rank of the first relevant document, in percent."""

import math
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from statistics import mean

import jieba
import numpy as np

from benchmarks.harness import Bench, print_table, split_halves
from benchmarks.search import SCRIPT_CONVERTERS
from segmenter import Segmenter
from segmenter.integrations.sqlite import index_terms, match_query

TermFunction = Callable[[str], list[str]]
# Takes documents and queries, and yields the ranked document indices for each query.
Ranker = Callable[[list[str], list[str]], Iterator[list[int]]]

RETRIEVAL_SETS = ["cmrc2018", "dureader"]
_BM25_K1, _BM25_B = 1.5, 0.75  # the customary values


def run_section(bench: Bench) -> None:
    """Print the retrieval table."""
    header = ["terms", "queries", *RETRIEVAL_SETS, "mean", "second halves", "target"]
    print_table("BM25, mean reciprocal rank", header, _measure_retrieval(bench))


def _measure_retrieval(bench: Bench) -> Iterator[list[str]]:
    """Yield the mean reciprocal rank of each system, with queries in each script."""
    segmenter = Segmenter()
    systems: list[tuple[str, Ranker, float | None]] = [
        (
            "jieba, `cut`",
            partial(_rank_with_bm25, partial(_extract_lowercase_words, jieba.lcut)),
            None,
        ),
        (
            "hmmseg, `cut`",
            partial(_rank_with_bm25, partial(_extract_lowercase_words, segmenter.cut)),
            None,
        ),
        ("hmmseg, `search_terms`", partial(_rank_with_bm25, segmenter.search_terms), 83.4),
        ("hmmseg, SQLite with `any_word`", partial(_rank_with_sqlite, segmenter), 82.4),
    ]
    for name, ranker, minimum in systems:
        for script, convert_script in SCRIPT_CONVERTERS.items():
            reciprocal_ranks = [
                _compute_reciprocal_ranks(bench, set_name, ranker, convert_script)
                for set_name in RETRIEVAL_SETS
            ]
            metrics = [100 * mean(set_ranks) for set_ranks in reciprocal_ranks]
            overall = round(mean(metrics), 1)
            metrics += [
                overall,
                mean(100 * mean(split_halves(set_ranks)[1]) for set_ranks in reciprocal_ranks),
            ]
            target_cell = (
                bench.check_target(f"{name}, {script}", overall, minimum=minimum) if minimum else ""
            )
            yield [name, script, *(f"{metric:.1f}" for metric in metrics), target_cell]


def _compute_reciprocal_ranks(
    bench: Bench, name: str, ranker: Ranker, convert_script: Callable[[str], str]
) -> list[float]:
    """Return the reciprocal rank of the first relevant document for each query in set `name`."""
    documents = bench.read_records(f"eval/retrieval/{name}-docs.jsonl")
    queries = bench.read_records(f"eval/retrieval/{name}-queries.jsonl")
    texts = [f"{document['title']}\n{document['text']}" for document in documents]
    rankings = ranker(texts, [convert_script(query["query"]) for query in queries])
    reciprocal_ranks = []
    for query, ranking in zip(queries, rankings, strict=True):
        relevant_reciprocal_ranks = (
            1 / rank
            for rank, index in enumerate(ranking, 1)
            if documents[index]["id"] in query["relevant"]
        )
        reciprocal_ranks.append(next(relevant_reciprocal_ranks, 0.0))
    return reciprocal_ranks


def _extract_lowercase_words(cut: TermFunction, text: str) -> list[str]:
    """Segment `text` with `cut` and return the lowercased words that contain a letter or digit."""
    return [word.lower() for word in cut(text) if any(map(str.isalnum, word))]


def _rank_with_bm25(
    extract_terms: TermFunction, texts: list[str], queries: list[str]
) -> Iterator[list[int]]:
    """Yield the indices of `texts` in descending order of BM25 score, for each of `queries`."""
    term_counts = [Counter(extract_terms(text)) for text in texts]
    lengths = np.array([terms.total() for terms in term_counts])
    length_norms = _BM25_K1 * (1 - _BM25_B + _BM25_B * lengths / lengths.mean())
    postings = defaultdict(list)
    for document_id, terms in enumerate(term_counts):
        for term, count in terms.items():
            postings[term].append((document_id, count))
    posting_arrays = {term: np.array(entries).T for term, entries in postings.items()}
    for query in queries:
        scores = np.zeros(len(texts))
        for term in filter(posting_arrays.__contains__, extract_terms(query)):
            document_ids, count = posting_arrays[term]
            idf = math.log(1 + (len(texts) - len(document_ids) + 0.5) / (len(document_ids) + 0.5))
            scores[document_ids] += (
                idf * count * (_BM25_K1 + 1) / (count + length_norms[document_ids])
            )
        yield np.argsort(-scores, kind="stable").tolist()


def _rank_with_sqlite(
    segmenter: Segmenter, texts: list[str], queries: list[str]
) -> Iterator[list[int]]:
    """Yield the indices of the matching `texts` in FTS5's rank order, for each of `queries`."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE docs USING fts5(terms)")
        rows = enumerate(index_terms(text, segmenter) for text in texts)
        database.executemany("INSERT INTO docs (rowid, terms) VALUES (?, ?)", rows)
        statement = "SELECT rowid FROM docs WHERE docs MATCH ? ORDER BY rank"
        for query in queries:
            cursor = database.execute(statement, [match_query(query, segmenter, any_word=True)])
            yield [document_id for (document_id,) in cursor]
