"""The file formats of segmented corpora: a reader for each, and format detection.

Most formats have one sentence on each line. CoNLL-U has one word on each line, and "bmes" has one
character. A *position* is a character's role in its word: B, M or I, E, or S.
"""

import json
import re
import string
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple, TypeVar

from segmenter.errors import InputError
from segmenter.files.token_patterns import COUNT, HAN_RANGES, KNOWN_TAG

Word = TypeVar("Word")  # a string, or a (word, tag) pair
NumberedLines = Iterable[tuple[int, str]]  # (line_number, line)
NumberedSentences = Iterator[tuple[int, list[str]]]  # (first_line_number, words)
NumberedTaggedSentences = Iterator[tuple[int, list[tuple[str, str]]]]  # a missing tag is ""
OnMalformedLine = Callable[[int, str], None]  # receives the line number and the line

_TAGGED_WORD = re.compile(
    r"""
    (?: \[{1,3} (?=[^/_(\#]) )?    # People's Daily opens compounds: [[中国/ns
    (?P<word> .+? )
    (?: \{ \w+ \} )?               # and gives some words their pinyin: 地{de5}/u
    (?: [/_\#|\\] | (?P<parenthesis> \( ) )
    (?P<tag> [A-Za-z][A-Za-z0-9]{0,23} (?: -[A-Za-z]{1,8} | _\d\d? )? )  # n, NR-SHORT, V_2
    (?(parenthesis) \) )           # Sinica: 但(Cbb)
    (?: \[ \+ [\w+,]{1,24} \] )?   # and its features: 研究(VE)[+nom]
    (?: \] /? [a-z]{0,4} ){0,3}    # the ends of compounds, with their own tags: 电视台/n]nt
    """,
    re.VERBOSE,
)
# Columns after the tag, as in 洛阳/ns/S-Ns.
_EXTRA_COLUMN = re.compile(r"(?P<separator>[/_#|\\])[A-Za-z][A-Za-z0-9-]{0,23}(?P=separator)\S")
_ENTITY_LABEL = r"(?: O | [BMIESLU][-_][\w.-]{1,24} | PER | PERSON | LOC | ORG | GPE | TIME )"
_WORD_WITH_ENTITY = re.compile(rf"[^\s/_\#|\\]+ [/_\#|\\] {_ENTITY_LABEL}", re.VERBOSE)
_TAG_WITH_ENTITY = re.compile(
    rf"""
    (?<=.) (?P<tag> (?P<separator> [/_\#|\\] ) [^\d/_\#|\\] [^/_\#|\\]{{0,23}} )
    (?: (?P=separator) {_ENTITY_LABEL} ){{1,3}} $
    """,
    re.VERBOSE,
)
_SENTENCE_ID = re.compile(r"\d{8}-\d\d-\d{3}-\d{3}")  # People's Daily: date, page, article, index
_POSITION = r"(?P<position> [BMIESbmies] | B[23] ) (?: [-_]\S+ )?"  # with an optional tag: B-NN
_TAGGED_CHARACTER = re.compile(rf"(?P<character> \S ) [/_\#|\\] (?: {_POSITION} | O )", re.VERBOSE)
_WELL_FORMED_POSITIONS = re.compile(r"(?: S | B[MI]*E | BI* )+", re.VERBOSE)
_JSON_START = re.compile(r"""\s* (?: \{ \s* "[^"]*" \s* : | \[ ["'] \S )""", re.VERBOSE)
_JSON_WORD_FIELDS = ("words", "tokens", "text")

_CONLLU_ROW = re.compile(
    r"""
    (?P<id> \d+ ) (?P<not_a_word> [-.]\d+ )?  # 1-2 is a range of words, and 2.1 an empty node
    \t (?P<word> [^\t]+ ) \t
    (?: [^\t]* \t (?P<upos> [^\t]* ) \t (?P<xpos> [^\t]* ) )?
    """,
    re.VERBOSE,
)
_MIN_CONLLU_TABS = 7  # CoNLL-X may omit the last two of the ten columns
_BMES_ROW = re.compile(
    rf"""
    (?P<character> \S+ | \s ) \s+
    (?: \S+ \s+ )*?  # features
    {_POSITION}
    (?: \s .* )?
    """,
    re.VERBOSE,
)
_MAX_BMES_ROW_LENGTH = 200

# Patterns and thresholds of format detection.
_MARKUP = re.compile(r"""[/_#|\\("'\t]""")  # a line with none of these has no tags and no columns
_POSITION_LABEL = re.compile(r"[BMIESO](?:[-_]\S+)?|_")  # as in B-LOC; _ is an empty column
_POSITION_SEQUENCE = re.compile("[BMIESbmies]+")
_PUNCTUATION = f"[{re.escape(string.punctuation)}]"
# A tag in an unsupported syntax, as in 但<Cbb>.
_UNSUPPORTED_TAG = re.compile(f"[{HAN_RANGES}]{_PUNCTUATION}+[A-Za-z]+{_PUNCTUATION}?$")
_MAX_TAG_SUFFIX_LENGTH = 30
_MAX_LINE_NUMBER_DIGITS = 9
_MIN_TABLE_ROWS = 3  # to classify a file as a table; fewer lines may be similar sentences
_MIN_EMBEDDED_TABLE_ROWS = 10  # consecutive rows, to detect a table inside a file of sentences
_MIN_ROWS_FOR_ANY_LABEL = 20  # with this many one-word lines, any ASCII column counts as a label


class CorpusFormat(NamedTuple):
    """A corpus file format and its readers. `read_tagged` is None if it has no word tags."""

    description: str
    read_words: Callable[[NumberedLines, OnMalformedLine], NumberedSentences]
    read_tagged: Callable[[NumberedLines, OnMalformedLine], NumberedTaggedSentences] | None = None


def detect_corpus_format(lines: list[str], name: str) -> CorpusFormat:
    """Return the format of the file `name`, given its first non-blank `lines`.

    Raise `InputError` if they are in a recognised but unsupported format.
    """
    content_lines = [line for line in lines if not line.startswith("#")] or lines
    if _is_majority(map(_is_conllu_row, content_lines)):
        return CORPUS_FORMATS["conllu"]
    if _is_majority(map(_is_bmes_row, content_lines)):
        return CORPUS_FORMATS["bmes"]
    if _is_majority(map(_is_json_line, content_lines)):
        return CORPUS_FORMATS["jsonl"]
    if _is_majority(map(_is_tagged_by_character, content_lines)):
        return CORPUS_FORMATS["characters"]
    tokens = chain.from_iterable(map(_split_tagged_tokens, content_lines))
    has_tags = _is_majority(map(_has_tag, tokens))
    if diagnosis := _diagnose_unsupported_format(content_lines, has_tags):
        raise InputError(f"{name}: {diagnosis}, or name the format with --format")
    corpus_format = CORPUS_FORMATS["tagged" if has_tags else "words"]
    return corpus_format._replace(read_words=partial(_read_mixed_formats, has_tags=has_tags))


def parse_word_tag_pairs(line: str) -> list[tuple[str, str]]:
    """Return the (word, tag) pairs of `line`. An untagged word has the tag "".

    The line is known to be tagged, so any text after a slash is a tag: `，/,`, `书/名词`.
    """
    pairs = []
    for token, match in _match_tagged_tokens(line):
        if match:
            pairs.append((match["word"], match["tag"]))
        else:
            word, _, tag = token.rpartition("/")
            pairs.append((word, tag) if word else (token, ""))
    return pairs


def _parse_tagged_words(line: str) -> list[str]:
    """Return the words of a word/tag `line` without their tags. Untagged tokens are unchanged."""
    return [match["word"] if match else token for token, match in _match_tagged_tokens(line)]


def _match_tagged_tokens(line: str) -> list[tuple[str, re.Match[str] | None]]:
    """Return each token of `line` with its `_TAGGED_WORD` match, omitting a leading sentence ID."""
    tokens = _split_tagged_tokens(line)
    if tokens and _SENTENCE_ID.fullmatch(tokens[0].partition("/")[0]):
        del tokens[0]
    return list(zip(tokens, map(_TAGGED_WORD.fullmatch, tokens), strict=True))


def _split_tagged_tokens(line: str) -> list[str]:
    """Split `line` at whitespace, and drop the columns after each tag: `洛阳/ns/S-Ns` is `洛阳/ns`.

    A word may contain the separator, as in `km/h/q`. So a column is dropped only if it is an entity
    label, or if every non-ASCII token has it.
    """
    tokens = line.split()
    if not (match := _EXTRA_COLUMN.search(line)):
        return tokens
    if not any(map(_WORD_WITH_ENTITY.fullmatch, tokens)):  # otherwise the labels are the tags
        tokens = [_TAG_WITH_ENTITY.sub(r"\g<tag>", token) for token in tokens]
    separator = match["separator"]
    rows = [token.split(separator) for token in tokens if not token.isascii()]
    extra_count = min(map(len, rows), default=0) - 2  # the columns after the word and the tag
    if extra_count <= 0 or not any(KNOWN_TAG.fullmatch(row[-extra_count - 1]) for row in rows):
        return tokens
    return [
        token.rsplit(separator, extra_count)[0] if token.count(separator) > extra_count else token
        for token in tokens
    ]


def _parse_tagged_characters(line: str) -> list[str] | None:
    """Return the words of a `line` such as `程/B 序/M 员/E`, or None if it is malformed."""
    characters, positions = [], ""
    for token in line.split():
        match = _TAGGED_CHARACTER.fullmatch(token)
        if not match or not match["position"]:
            return None
        characters.append(match["character"])
        positions += _normalize_position(match["position"])
    if not _WELL_FORMED_POSITIONS.fullmatch(positions):
        return None
    return _join_characters(characters, positions)


def _parse_json_words(line: str) -> list[str] | None:
    """Return the words in `line`, a JSON list or an object that has one; None if malformed."""
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        return None
    if isinstance(value, dict):
        lists = (value[field] for field in _JSON_WORD_FIELDS if isinstance(value.get(field), list))
        value = next(lists, None)
    if not isinstance(value, list):
        return None
    # `hmmseg cut` writes each token as [word, start, end].
    words = [item[0] if isinstance(item, list) and item else item for item in value]
    return " ".join(words).split() if all(isinstance(word, str) for word in words) else None


def _parse_line_with_markup(line: str, has_tags: bool) -> list[str] | None:
    """Detect the format of one `line` and return its words, or None if it is not a sentence.

    `has_tags` is whether the file began in the word/tag format.
    """
    if _is_conllu_row(line) or _is_text_and_segmentation(line):
        return None
    if _is_json_line(line):
        return _parse_json_words(line)
    if _is_tagged_by_character(line):
        return _parse_tagged_characters(line)
    # An ASCII line such as `f(x) km/h` only looks like tagged words.
    if has_tags or (not line.isascii() and all(map(_has_tag, _split_tagged_tokens(line)))):
        return _parse_tagged_words(line)
    return line.split()


def _read_sentence_lines(
    parse_line: Callable[[str], list[Word] | None],
    lines: NumberedLines,
    on_malformed: OnMalformedLine,
) -> Iterator[tuple[int, list[Word]]]:
    """Yield one numbered sentence for each non-blank line. `parse_line` gives None if malformed."""
    for line_number, line in lines:
        words = parse_line(line) if line.strip() else []
        if words is None:
            on_malformed(line_number, line)
        elif words:
            yield line_number, words


def _read_mixed_formats(
    lines: NumberedLines, on_malformed: OnMalformedLine, *, has_tags: bool
) -> NumberedSentences:
    """Yield numbered sentences, detecting each line's format, since corpora are often concatenated.

    `has_tags` is whether the file began in the word/tag format. Table rows are malformed.
    """
    table_row_count = 0  # consecutive lines that look like rows of a table
    for line_number, line in lines:
        fields = line.split()
        if not fields:
            continue
        is_row = (fields[0].isascii() or fields[-1].isascii()) and _is_word_with_labels(fields)
        table_row_count = table_row_count + 1 if is_row else 0
        if table_row_count >= _MIN_TABLE_ROWS and (
            table_row_count >= _MIN_EMBEDDED_TABLE_ROWS or _is_bmes_row(line)
        ):
            words = None
        else:
            words = _parse_line_with_markup(line, has_tags) if _MARKUP.search(line) else fields
        if words is None:
            on_malformed(line_number, line)
        elif words:
            yield line_number, words


def _read_conllu(lines: NumberedLines, on_malformed: OnMalformedLine) -> NumberedSentences:
    """Yield the numbered sentences of CoNLL-U `lines`, without tags."""
    for line_number, pairs in _read_tagged_conllu(lines, on_malformed, tag_columns=()):
        yield line_number, [word for word, _ in pairs]


def _read_tagged_conllu(
    lines: NumberedLines, on_malformed: OnMalformedLine, tag_columns: Sequence[str]
) -> NumberedTaggedSentences:
    """Yield numbered CoNLL-U sentences. A word's tag is the first non-empty of `tag_columns`."""
    pairs: list[tuple[str, str]] = []
    first_line_number = 0
    for line_number, line in lines:
        if not line.strip() or line.startswith("#"):
            continue
        row = _CONLLU_ROW.match(line)
        if not row:
            on_malformed(line_number, line)
        elif not row["not_a_word"]:
            if row["id"] == "1" and pairs:
                yield first_line_number, pairs
                pairs = []
            if not pairs:
                first_line_number = line_number
            tag = ""
            for column in tag_columns:
                if row[column] not in (None, "_"):
                    tag = row[column]
                    break
            for word in row["word"].split():
                pairs.append((word, tag))
    if pairs:
        yield first_line_number, pairs


def _read_bmes(lines: NumberedLines, on_malformed: OnMalformedLine) -> NumberedSentences:
    """Yield numbered sentences from `lines` of one character each. A blank line ends a sentence."""
    characters: list[str] = []
    positions: list[str] = []
    line_number = 0
    for line_number, line in lines:
        if row := _match_bmes_row(line):
            characters.append(row["character"])
            positions.append(_normalize_position(row["position"]))
        elif not line.strip():
            if words := _join_characters(characters, positions):
                yield line_number - len(characters), words
            characters, positions = [], []
        elif not line.startswith("# "):
            on_malformed(line_number, line)
    if words := _join_characters(characters, positions):
        yield line_number + 1 - len(characters), words


def _match_bmes_row(line: str) -> re.Match[str] | None:
    """Match `line` against `_BMES_ROW`, and return None if it is not such a row.

    Only the first column may be non-ASCII, or the sentence `方案 B 很 好` would match.
    """
    row = _BMES_ROW.fullmatch(line) if len(line) <= _MAX_BMES_ROW_LENGTH else None
    return row if row and line[row.end("character") :].strip().isascii() else None


def _normalize_position(position: str) -> str:
    """Return `position` as B, M, I, E or S. B2 and B3, a word's 2nd and 3rd characters, are M."""
    return position.upper() if len(position) == 1 else "M"


def _join_characters(characters: Sequence[str], positions: Sequence[str]) -> list[str]:
    """Join `characters` into words. A word starts wherever `positions` has B or S."""
    spaced_characters = (
        " " + character if position in "BS" else character
        for character, position in zip(characters, positions, strict=True)
    )
    return "".join(spaced_characters).split()


def _diagnose_unsupported_format(lines: list[str], has_tags: bool) -> str | None:
    """Return the cause and the remedy if `lines` are not sentences of words, or else None."""
    if lines and lines[0].strip() in ("[", "{"):
        return "is one JSON document; write it as JSON Lines, with a sentence on each line"
    rows = [line.split() for line in lines]
    is_label = str.isascii if len(rows) >= _MIN_ROWS_FOR_ANY_LABEL else _is_label
    if len(rows) >= _MIN_TABLE_ROWS and _is_majority(
        _is_word_with_labels(fields, is_label) for fields in rows
    ):
        return (
            "has one word and a tag or count on each line; give one sentence a line, or a "
            "character and then its BMES tag, or pass a word list with --lexicon"
        )
    if _is_majority(map(_is_text_and_segmentation, lines)) or _has_columns(lines):
        return "has columns; keep only the one with the segmented text, as `cut -f` does"
    if _is_line_numbering([fields[0] for fields in rows]):
        return "has a number before each line; remove the numbers"
    suffixes = (token[-_MAX_TAG_SUFFIX_LENGTH:] for fields in rows for token in fields)
    if not has_tags and _is_majority(map(_UNSUPPORTED_TAG.search, suffixes)):
        return "has tags in an unknown style; write them as word/tag"
    return None


def _is_json_line(line: str) -> bool:
    """Return whether `line` starts like a JSON object or a list of strings."""
    return bool(_JSON_START.match(line))


def _has_tag(token: str) -> bool:
    """Return whether `token` is a word followed by a tag, such as `北京/ns`."""
    return bool(_TAGGED_WORD.fullmatch(token))


def _is_tagged_by_character(line: str) -> bool:
    """Return whether every token of `line` is one character with a position, such as `程/B`."""
    if not all(map(_TAGGED_CHARACTER.fullmatch, line.split())):
        return False
    # Lowercase m, e and s are also part-of-speech tags, so they must form a valid sequence.
    return "B" in line or _parse_tagged_characters(line) is not None


def _is_conllu_row(line: str) -> bool:
    """Return whether `line` is a token row of CoNLL-U."""
    return line.count("\t") >= _MIN_CONLLU_TABS and bool(_CONLLU_ROW.match(line))


def _is_bmes_row(line: str) -> bool:
    """Return whether `line` is one character followed by its position, such as `程 B`."""
    return line.strip()[1:].lstrip().isascii() and bool(_match_bmes_row(line))


def _is_label(field: str) -> bool:
    """Return whether `field` is a count, a known tag or a position, optionally quoted."""
    label = field.strip('"')
    return any(pattern.fullmatch(label) for pattern in (COUNT, KNOWN_TAG, _POSITION_LABEL))


def _is_word_with_labels(fields: list[str], is_label: Callable[[str], bool] = _is_label) -> bool:
    """Return whether `fields` are one non-ASCII word and labels: `北京 ns`, not `安装 numpy`."""
    labels = list(filter(str.isascii, fields))
    return 0 < len(labels) == len(fields) - 1 and all(map(is_label, labels))


def _is_text_and_segmentation(line: str) -> bool:
    """Return whether `line` is a text, a tab, and then that text's words or positions."""
    text, tab, segmentation = line.strip().partition("\t")
    if not tab or text.isascii():
        return False
    characters = "".join(text.split())
    annotation = "".join(segmentation.split())
    if characters == annotation:
        return text != segmentation  # 研究, a tab, and 研究 again are two words
    return 1 < len(characters) == len(annotation) and bool(_POSITION_SEQUENCE.fullmatch(annotation))


def _has_columns(lines: list[str]) -> bool:
    """Return whether most `lines` have the same number of tabs, and a cell of several words."""
    lines_by_tab_count = Counter(
        line.strip().count("\t")
        for line in lines
        if any(len(cell.split()) > 1 for cell in line.split("\t"))
    )
    del lines_by_tab_count[0]
    return 2 * max(lines_by_tab_count.values(), default=0) > len(lines)


def _is_line_numbering(first_fields: list[str]) -> bool:
    """Return whether `first_fields` are mostly consecutive integers, as in a list or a treebank."""
    numbers = [
        int(field) if field.isdecimal() and len(field) <= _MAX_LINE_NUMBER_DIGITS else 0
        for field in first_fields
    ]
    are_consecutive = (
        previous and number == previous + 1 for previous, number in pairwise(numbers)
    )
    return len(numbers) >= _MIN_TABLE_ROWS and _is_majority(are_consecutive)


def _is_majority(conditions: Iterable[object]) -> bool:
    """Return whether more than half of `conditions` are true."""
    flags = list(map(bool, conditions))
    return 2 * sum(flags) > len(flags)


# The keys are the values of `--format`.
CORPUS_FORMATS = {
    "words": CorpusFormat("words separated by spaces", partial(_read_sentence_lines, str.split)),
    "tagged": CorpusFormat(
        "word/tag",
        partial(_read_sentence_lines, _parse_tagged_words),
        partial(_read_sentence_lines, parse_word_tag_pairs),
    ),
    "characters": CorpusFormat(
        "character/BMES tag", partial(_read_sentence_lines, _parse_tagged_characters)
    ),
    "jsonl": CorpusFormat("JSON Lines", partial(_read_sentence_lines, _parse_json_words)),
    "conllu": CorpusFormat(
        "CoNLL-U", _read_conllu, partial(_read_tagged_conllu, tag_columns=["xpos", "upos"])
    ),
    "conllu-upos": CorpusFormat(
        "CoNLL-U", _read_conllu, partial(_read_tagged_conllu, tag_columns=["upos"])
    ),
    "bmes": CorpusFormat("one character and BMES tag a line", _read_bmes),
}
