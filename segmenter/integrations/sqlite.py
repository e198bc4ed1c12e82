"""Chinese full-text search with SQLite's FTS5, whose own tokenizers cannot segment Chinese.

Store `index_terms(text)` in an FTS5 column, and match it against `match_query(query)`.
"""

import re
from collections.abc import Iterable
from itertools import chain

from segmenter.api.segmenter import Segmenter

# FTS5 splits terms at these characters. Unescaped, C++ would match C#, and 3-14 would match 3.14.
_SPLITTING_CHAR_PATTERN = re.compile(r"[^ \w]")
_ESCAPE_DELIMITER = "\ue000"  # a private-use character, which FTS5 treats as a letter
# This term stands for punctuation or whitespace, so that no phrase matches across it.
_SEPARATOR = "\ue001"


def index_terms(text: str, segmenter: Segmenter) -> str:
    """Convert a document to the text to store in an FTS5 column.

    Parameters
    ----------
    text : str
        The document.
    segmenter : Segmenter
        The segmenter. Use the same one for documents and for queries.

    Returns
    -------
    str
        The search terms of `text`, escaped and joined by spaces. A private-use character marks
        each position where punctuation or whitespace separates two characters.

    Examples
    --------
    >>> import segmenter
    >>> from segmenter.integrations.sqlite import index_terms
    >>> index_terms("电视", segmenter.Segmenter())
    '电 视 电视'
    """
    extractor = segmenter.engine.index_term_extractor
    return extractor.join_terms(text, _escape_terms, _SEPARATOR).rstrip()


def match_query(
    query: str, segmenter: Segmenter, *, any_word: bool = False, phrases: bool = True
) -> str:
    """Convert a user's query to an FTS5 `MATCH` expression.

    Each word matches as a phrase of its characters, however the document was segmented. It ranks
    higher where the document has it as a word, and where the words of the query are adjacent.
    Every term is quoted, so no input is FTS5 syntax.

    Parameters
    ----------
    query : str
        The text that the user typed.
    segmenter : Segmenter
        The segmenter. Use the same one for documents and for queries.
    any_word : bool, default False
        Match documents that have at least one word of `query`, instead of all of them.
    phrases : bool, default True
        Pass False for a table with `detail=none` or `detail=column`, which rejects phrases. A
        Chinese word then matches only where it is a word of the document, or lies within one.

    Returns
    -------
    str
        The expression, to pass as an SQL parameter.
    """
    groups = segmenter.engine.index_term_extractor.group_terms_by_word(query)
    if not phrases:
        clauses = [_build_term_clause(word, runs) for word, runs in groups]
    elif any_word:
        # In a question, pairs of words would outweigh its keywords, so only the whole query counts.
        clauses = [_build_phrase_clause(word, runs, []) for word, runs in groups]
        if len(groups) > 1:
            parts = [part for _, runs in groups for run in runs for part in run]
            clauses.append(_combine_phrases([_escape_terms(" ".join(parts))], "OR"))
    else:
        previous_runs = [[], *(runs[-1] for _, runs in groups)]
        clauses = [
            _build_phrase_clause(word, runs, previous_run)
            for (word, runs), previous_run in zip(groups, previous_runs, strict=False)
        ]
    return (" OR " if any_word else " AND ").join(clauses) or '""'


def _build_phrase_clause(word: str, runs: list[list[str]], previous_run: list[str]) -> str:
    """Return an expression that matches the `runs` of parts of `word`, separated or not.

    The other alternatives only raise the rank: `word` itself, and its parts after `previous_run`.
    """
    run_phrases = [_escape_terms(" ".join(run)) for run in runs]
    phrase = f" {_SEPARATOR} ".join(run_phrases)
    alternatives = [phrase, " ".join(run_phrases), _escape_terms(word)]
    if previous_run:
        alternatives.append(f"{_escape_terms(' '.join(previous_run))} {phrase}")
    return _combine_phrases(dict.fromkeys(alternatives), "OR")


def _build_term_clause(word: str, runs: list[list[str]]) -> str:
    """Return an expression without phrases: `word` if it is all syllables, or else its parts."""
    terms = _escape_terms(" ".join(chain.from_iterable(runs))).split()
    if terms == list(word) and not any(map(str.isascii, terms)):
        terms = [word]
    return _combine_phrases(terms, "AND")


def _combine_phrases(phrases: Iterable[str], operator: str) -> str:
    """Quote the escaped `phrases`, and join them with `operator` in parentheses."""
    return "({})".format(f" {operator} ".join(f'"{phrase}"' for phrase in phrases))


def _escape_terms(terms: str) -> str:
    """Replace each character that FTS5 would split at by its delimited hexadecimal code point."""
    return _SPLITTING_CHAR_PATTERN.sub(
        lambda match: f"{_ESCAPE_DELIMITER}{ord(match[0]):x}{_ESCAPE_DELIMITER}", terms
    )
