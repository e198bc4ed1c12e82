"""Read word lists: user dictionaries, lexicons, stop words, term lists and IDF tables.

A line is a row of cells (`云计算,5,n`), or a word with labels after spaces (`云计算 5 n`). A
*label* is a number or a tag. An ambiguous line yields the words of both interpretations, except
in a term list. Tags are recognized only in the positions that docs/files.md lists.
"""

import csv
import functools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from segmenter.errors import InputError
from segmenter.files import OnBadLine, StrPath, raise_error
from segmenter.files.diagnostics import Reporter
from segmenter.files.dictionary_entry import (
    BLOCKED,
    NO_COUNT,
    UNLABELED_ENTRY,
    DictionaryEntry,
    Entries,
    merge_entries,
    normalize_word,
    remove_invisible,
)
from segmenter.files.encoding import BOM
from segmenter.files.text import TextFile, is_spreadsheet
from segmenter.files.token_patterns import COUNT, HAN_CHARACTER, HAN_RANGES, KNOWN_TAG, TAG
from segmenter.pickle_compat import pickle_as_top_level

# (word, number, tag, is_blocked, alternative_words). `number` is a count or an IDF, and
# `alternative_words` come from the other interpretation of an ambiguous line. A plain tuple is
# several times faster to create than a named one.
ParsedLine = tuple[str, float | None, str | None, bool, tuple[str, ...]]

_MAX_LINE_LENGTH = 1000
_MAX_EXCERPT_LENGTH = 30  # characters of a line that an error message quotes
_MAX_HEADER_LINE = 5  # a title or a comment may precede the header
_MIN_COUNTED_WORDS = 10  # this many Chinese words with numbers show that the numbers are counts
# A line that may be several words is read as one phrase if the list has at least this many entries
# for each such line.
_MIN_ENTRIES_PER_AMBIGUOUS_PHRASE = 100

# The grammar of one line.
FORMULA_GUARD = re.compile(r"^'(?=\s*[-+=@－＋＝＠])")  # stops a spreadsheet from evaluating a cell
_TABLE_SEPARATOR = re.compile("@@|[,，;；|]")
_SEPARATOR = re.compile(f"{_TABLE_SEPARATOR.pattern}|[、/:：=]")  # these may be in a word: 元/kg
_COMMENT = re.compile(r"\s*(?:#+|//) .*|#\w+[:：].*|```\w*")  # but #话题# is a word
_TRAILING_COMMENT = re.compile(r"\s(?:#|//)[^#]+$")
_EXCEL_ARTIFACT = re.compile("sep=.|[,;]{2,}")  # the separator declaration, or an empty row
_QUOTED = re.compile(r"""(["'])(?P<content>(?:(?!\1).|"")+)\1""")
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d{1,2}$|\d{4,}$)")  # 11,73, but not 1,200
_NUMBER = re.compile(f"[-+]? {COUNT.pattern}", re.VERBOSE)
_ASCII_OR_CHINESE_TAG = re.compile(f"{TAG.pattern}|[{HAN_RANGES}]{{2,6}}")
_CHINESE_WORD = re.compile(rf"(?=.*[{HAN_RANGES}])\w{{2,16}}")
_SOGOU_PINYIN = re.compile(rf"^[a-z]*'[a-z']+\s+(?=[{HAN_RANGES}])")
_COUNT_GROUP = f"(?P<count>{_NUMBER.pattern})"
_TAG_GROUP = f"(?P<tag>{_ASCII_OR_CHINESE_TAG.pattern})"
_HANLP_LINE = re.compile(
    rf"(?P<word>\S+) \s {_TAG_GROUP} \s {_COUNT_GROUP} (?: \s [a-zA-Z]+ \s \d+ )*", re.VERBOSE
)
_JIEBA_LINE = re.compile(
    rf"(?P<word>.+?) (?: \s {_COUNT_GROUP} )? (?: \s {_TAG_GROUP} )?", re.VERBOSE
)
# A fast path that bypasses the full grammar. Nearly every line of a long list matches it.
_SIMPLE_LINE = re.compile(
    rf"""
    (?P<word> [{HAN_RANGES}]{{1,30}} )
    (?P<separator> [\t,] | [ ] (?!0) ) (?=\w)  # after a space, 0 blocks the word
    (?P<count> [0-9]{{1,18}} (?: \.[0-9]{{1,18}} )? )?
    (?: (?(count) (?P=separator) ) (?P<tag> {KNOWN_TAG.pattern} ) )?
    """,
    re.VERBOSE,
)

# The grammar of a term list.
_TERM_CELL = re.compile(
    r"""
    \s* " (?: [^"] | "" )+ " \s* (?! [^,，;；|、] )
    | (?: [^,，;；|、] | (?<=\d) , (?=\d{3} [^\d,]) )+  # the comma of 1,000元 is no separator
    """,
    re.VERBOSE,
)
# Two capitals, such as AD or NR, are more often an abbreviation than a Chinese Treebank tag.
_TERM_LIST_TAG = re.compile(f"(?![A-Z][A-Z]$) (?: {KNOWN_TAG.pattern} )", re.VERBOSE)
_SPACED_CHINESE_WORDS = re.compile(rf"[{HAN_RANGES}]+(?:\s+[{HAN_RANGES}]+)+")

# The column names that identify a header.
_WORD_NAMES = "words?|terms?|tokens?|keywords?|names?|词语?|单词|词条|词汇|关键词|术语|名称|詞語?"
_TAG_NAMES = "tags?|pos|flag|labels?|types?|category|entity|词性|标签|类型|类别|詞性"
_OTHER_NAMES = (
    "id|index|counts?|freq|frequency|weights?|idf|scores?|notes?|pinyin|english"
    "|序号|词频|频率|频次|次数|权重|备注|拼音|英文|詞頻"
)
_WORD_COLUMN = re.compile(_WORD_NAMES, re.IGNORECASE)
_TAG_COLUMN = re.compile(_TAG_NAMES, re.IGNORECASE)
_ANY_COLUMN = re.compile(f"{_WORD_NAMES}|{_TAG_NAMES}|{_OTHER_NAMES}", re.IGNORECASE)

# The lines that `hmmseg count` writes.
_COUNT_OUTPUT_TSV = re.compile(r"[^\t]{1,900}\t[1-9][0-9]{0,17}")
_COUNT_OUTPUT_CSV = re.compile(r'(?:[^",\r\n]{1,900}|"(?:[^"]|""){1,450}"),[1-9][0-9]{0,17}')
# Similar lines from other programs: with each word quoted, or with a decimal comma.
_THIRD_PARTY_ROW = re.compile(r'".+"\t.*|.*[;\t][-\d]+,\d+')


class MalformedLineError(ValueError):
    """A line that matches no supported syntax. The message says what the line appears to be."""


class AmbiguousPhraseError(MalformedLineError):
    """A line that may be several words, like 的、了、是, or one phrase, like 石头、剪子、布."""


@pickle_as_top_level
class TaggedCount(float):
    """A count that carries its word's tag, so that copying or merging a dict keeps the tag."""

    __slots__ = ("tag",)
    tag: str

    def __new__(cls, count: float, tag: str) -> "TaggedCount":
        self = super().__new__(cls, count)
        self.tag = tag
        return self

    def __reduce__(self) -> tuple[type, tuple[float, str]]:
        return TaggedCount, (float(self), self.tag)


def read_word_list(path: StrPath, encoding: str | None = None) -> dict[str, float]:
    r"""Read a user dictionary, a lexicon or a stop-word list.

    Each line has a word and, optionally, a count and a tag. jieba's and HanLP's dictionary formats,
    CSV, TSV and a workbook with a column named "word" are accepted. A later line overrides the
    count or the tag of an earlier line for the same word.

    Parameters
    ----------
    path : str or os.PathLike
        The word list, which may be gzipped. "-" is standard input.
    encoding : str, optional
        The file's encoding. By default it is detected.

    Returns
    -------
    dict of str to float
        The count of each word: 1 if the file gives none, and 0 for a blocked word. The count of a
        tagged word is a subclass of `float` with a `tag` attribute.

    Raises
    ------
    InputError
        If `encoding` is unknown, or a line is undecodable or malformed.
    OSError
        If the file cannot be read.

    Examples
    --------
    >>> import segmenter
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "words.txt")
    ...     _ = path.write_text("青禾科技\n云计算 5 nz\n很香 0\n", encoding="utf-8")
    ...     words = segmenter.read_word_list(path)
    >>> words
    {'青禾科技': 1, '云计算': 5.0, '很香': 0}
    >>> words["云计算"].tag
    'nz'
    """
    return _to_counts(read_dictionary(path, encoding))


def read_dictionary(path: StrPath, encoding: str | None = None) -> Entries:
    """Return the entries of the word list at `path`, which is a text file or a workbook."""
    if is_spreadsheet(path):
        return _to_entries(_read_workbook_rows(path))
    file = TextFile(path, encoding)
    return parse_dictionary(file, file.name)


def read_term_list(path: StrPath, encoding: str | None = None) -> list[str]:
    """Return the distinct terms of the text file or workbook at `path`, in order."""
    if is_spreadsheet(path):
        return list(dict.fromkeys(word for word, *_ in _read_workbook_rows(path)))
    file = TextFile(path, encoding)
    return parse_term_list(file, file.name)


def read_idf(path: StrPath, encoding: str | None = None) -> dict[str, float]:
    """Read the IDF table at `path`, and return each word's IDF, which may be 0 or negative."""
    file = TextFile(path, encoding)
    return parse_idf(file, file.name)


def parse_word_list(
    lines: Iterable[str], name: str, on_bad_line: OnBadLine = raise_error
) -> dict[str, float]:
    """Return the count of each word in `lines`: 1 by default, 0 if blocked, or a `TaggedCount`.

    Line endings are optional, and error messages refer to the list as `name`.
    """
    return _to_counts(parse_dictionary(lines, name, on_bad_line))


def parse_dictionary(
    lines: Iterable[str], name: str, on_bad_line: OnBadLine = raise_error
) -> Entries:
    """Return the merged entries of `lines`. Error messages refer to the list as `name`."""
    return _to_entries(_parse_lines(lines, name, on_bad_line))


def parse_term_list(lines: Iterable[str], name: str) -> list[str]:
    """Return the distinct terms in `lines`, in order. Error messages refer to the list as `name`.

    Each line has one interpretation. `AI,ML,VR` is three terms, and `工业 4.0` is one. A dictionary
    line, such as `云计算 5 n` or `云计算,5`, yields only its word.
    """
    lines = _strip_line_endings(lines)
    if parsed_lines := _parse_count_output(lines):
        return list(dict.fromkeys(word for word, *_ in parsed_lines))
    header, tag_columns = _find_header(lines, name, raise_error)
    line_parses: list[tuple[str, ParsedLine]] = []
    for line_number, line in enumerate(lines, 1):
        if len(line) > _MAX_LINE_LENGTH:
            raise _make_line_error("is too long for a term", line, line_number, name)
        try:
            parsed_line = None if line == header else parse_line(line, tag_columns)
        except AmbiguousPhraseError:
            parsed_line = (line, None, None, False, ())
        except MalformedLineError as error:
            raise _make_line_error(error, line, line_number, name) from None
        if parsed_line:
            line_parses.append((line, parsed_line))
    is_dictionary = _is_dictionary([parsed_line for _, parsed_line in line_parses])
    terms = (
        _strip_whitespace(term)
        for line, parsed_line in line_parses
        for term in _split_terms(line, parsed_line, is_dictionary, has_header=bool(header))
    )
    return list(dict.fromkeys(filter(None, terms)))


def parse_idf(
    lines: Iterable[str], name: str, on_bad_line: OnBadLine = raise_error
) -> dict[str, float]:
    """Return the IDF of each word in `lines`. Error messages refer to the table as `name`."""
    idf = {}
    for word, number, *_ in _parse_lines(lines, name, on_bad_line):
        if number is None:
            excerpt = word[:_MAX_EXCERPT_LENGTH]
            on_bad_line(InputError(f"{name}: {excerpt!r} has no number after it for its IDF"))
        else:
            idf[word] = number
    return idf


def parse_line(line: str, tag_columns: list[int] | None = None) -> ParsedLine | None:
    """Parse one `line` of a word list. Return None for a comment, or raise `MalformedLineError`.

    `tag_columns` are the indices of the header's tag columns, or None if there is no header.
    """
    if _COMMENT.fullmatch(line) or _EXCEL_ARTIFACT.fullmatch(line):
        return None
    if re.search(r"[\0\x1b\r\n]", line) and len(line) > 1:
        raise MalformedLineError("has a control character in it")
    if re.match(r"""\s*[\[{]\s*["']""", line):
        raise MalformedLineError("is JSON or a Python list")
    if "\t" in line:
        return _parse_cells(_split_cells(line), tag_columns)
    line = _strip_whitespace(_TRAILING_COMMENT.sub("", line.strip()))
    line = _SOGOU_PINYIN.sub("", line)
    return (
        _parse_delimited_line(line, tag_columns)
        or _parse_space_separated_line(line)
        or _parse_unlabeled_line(line)
    )


def _to_entries(parsed_lines: list[ParsedLine]) -> Entries:
    """Merge the words of `parsed_lines`, including the alternative words of ambiguous lines."""
    has_counts = _has_counts(parsed_lines)
    blocked_words = {word for word, _, _, is_blocked, _ in parsed_lines if is_blocked}
    make_entry = functools.cache(DictionaryEntry)  # a long list has few distinct counts and tags

    def iter_pairs() -> Iterator[tuple[str, DictionaryEntry]]:
        for word, number, tag, is_blocked, alternative_words in parsed_lines:
            count = number if number and number > 0 else None
            yield word, make_entry(BLOCKED if is_blocked else count, tag)
            if alternative_words and not (has_counts and number):
                for alternative_word in alternative_words:
                    if alternative_word not in blocked_words:
                        yield alternative_word, UNLABELED_ENTRY

    return merge_entries(iter_pairs())


def _to_counts(entries: Entries) -> dict[str, float]:
    """Convert `entries` to the mapping that `read_word_list` returns."""

    @functools.cache
    def to_count(entry: DictionaryEntry) -> float:
        count = NO_COUNT if entry.count is None else entry.count
        return TaggedCount(count, entry.tag) if entry.tag else count

    return dict(zip(entries, map(to_count, entries.values()), strict=True))


def _parse_lines(lines: Iterable[str], name: str, on_bad_line: OnBadLine) -> list[ParsedLine]:
    """Parse the `lines` of the word list `name`, and pass malformed ones to `on_bad_line`."""
    lines = _strip_line_endings(lines)
    if count_lines := _parse_count_output(lines):
        return count_lines
    header, tag_columns = _find_header(lines, name, on_bad_line)
    parsed_lines: list[ParsedLine] = []
    ambiguous_phrase_errors: list[InputError] = []  # reported only if such lines are frequent
    for line_number, line in enumerate(lines, 1):
        if len(line) > _MAX_LINE_LENGTH:
            on_bad_line(_make_line_error("is too long for a word", line, line_number, name))
        elif line.isalnum():
            parsed_lines.append((line, None, None, False, ()))
        elif match := _SIMPLE_LINE.fullmatch(line):
            word, separator, count, tag = match.groups()
            alternative_words = (line,) if separator == " " and not tag else ()
            parsed_lines.append(
                (word, float(count) if count else None, tag, False, alternative_words)
            )
        elif line != header:
            try:
                if parsed_line := parse_line(line, tag_columns):
                    word, *_ = parsed_line
                    if word:
                        parsed_lines.append(parsed_line)
            except AmbiguousPhraseError as error:
                parsed_lines.append((line.strip(), None, None, False, ()))
                ambiguous_phrase_errors.append(_make_line_error(error, line, line_number, name))
            except MalformedLineError as error:
                on_bad_line(_make_line_error(error, line, line_number, name))
    if len(ambiguous_phrase_errors) * _MIN_ENTRIES_PER_AMBIGUOUS_PHRASE > len(parsed_lines):
        on_bad_line(ambiguous_phrase_errors[0])
    return parsed_lines


def _strip_line_endings(lines: Iterable[str]) -> list[str]:
    """Return `lines` without the line endings and the byte-order mark that `open` leaves."""
    return [line.rstrip("\r\n").removeprefix(BOM) for line in lines]


def _parse_count_output(lines: list[str]) -> list[ParsedLine]:
    """Parse `lines` if they are the output of `hmmseg count`, or else return []."""
    rows = _split_count_output(list(filter(None, lines)))
    return [
        (word, float(count), None, False, ())
        for cell, count in rows
        if (word := normalize_word(cell).strip())
    ]


def _split_count_output(lines: list[str]) -> Iterable[Sequence[str]]:
    """Return (word, count) rows if `lines` are the output of `hmmseg count`, or else [].

    That output bypasses the grammar, because its words may contain any character.
    """
    if all(map(_THIRD_PARTY_ROW.fullmatch, lines)):
        return []
    if all(map(_COUNT_OUTPUT_TSV.fullmatch, lines)):
        return (line.split("\t") for line in lines)
    if all(map(_COUNT_OUTPUT_CSV.fullmatch, lines)):
        return ((FORMULA_GUARD.sub("", word), count) for word, count in csv.reader(lines))
    return []


def _find_header(
    lines: list[str], name: str, on_bad_line: OnBadLine
) -> tuple[str, list[int] | None]:
    """Return the header among `lines`, such as `word,count,note`, and its tag columns' indices.

    Return ("", None) if there is no header.
    """
    for line_number, line in enumerate(lines[:_MAX_HEADER_LINE], 1):
        cells = re.split(r"\s*[,，;|]\s*|\t| +", line.replace('"', "").strip())
        column_names = list(filter(_ANY_COLUMN.fullmatch, cells))
        is_half_recognized = 2 * len(column_names) >= len(list(filter(None, cells)))
        if len(column_names) > 1 and is_half_recognized and not line.startswith(("#", "//")):
            if any(map(_WORD_COLUMN.fullmatch, cells)) and not _WORD_COLUMN.fullmatch(cells[0]):
                cause = "names another column before the word's"
                on_bad_line(_make_line_error(cause, line, line_number, name))
            return line, [index for index, cell in enumerate(cells) if _TAG_COLUMN.fullmatch(cell)]
    return "", None


def _split_cells(line: str) -> list[str]:
    """Split `line` at tabs, or else at its first unquoted separator, and unquote the cells."""
    quoted_word = _QUOTED.match(line)
    separator = _SEPARATOR.search(line, quoted_word.end() if quoted_word else 0)
    if "\t" in line or not separator or separator[0] == "@@":
        return list(map(_unquote_cell, line.lstrip().split("\t" if "\t" in line else "@@")))
    [cells] = csv.reader([line], delimiter=separator[0], skipinitialspace=True)
    return [_unquote_cell(FORMULA_GUARD.sub("", cell)) for cell in cells]


def _parse_cells(cells: list[str], tag_columns: list[int] | None) -> ParsedLine:
    """Parse the `cells` of a row: the word, then its number, tag and other cells in any order.

    `tag_columns` are the indices of the header's tag columns, or None if there is no header.
    """
    word, *other_cells = cells
    starts_with_label = _NUMBER.fullmatch(word) or KNOWN_TAG.fullmatch(word)
    if starts_with_label and any(map(HAN_CHARACTER.match, other_cells)):
        raise MalformedLineError("has a number or a tag before its word")
    labels = [_DECIMAL_COMMA.sub(".", unicodedata.normalize("NFKC", cell)) for cell in other_cells]
    number = next(filter(_NUMBER.fullmatch, labels), None)
    known_tags = list(filter(KNOWN_TAG.fullmatch, labels))
    if tag_columns is not None:
        tags = [label for index, label in enumerate(labels, 1) if label and index in tag_columns]
        tags = tags or known_tags
    else:
        tags = known_tags or list(filter(TAG.fullmatch, labels))
        # A Chinese cell is a tag only in a row with a number, since elsewhere it may be another
        # word. A cell that contains the row's word is a usage example, not a tag.
        if number:
            possible_tags = filter(_ASCII_OR_CHINESE_TAG.fullmatch, other_cells)
            tags += [cell for cell in possible_tags if word not in cell]
    is_ambiguous = tag_columns is None and not number
    alternative_words = _select_chinese_words(other_cells) if is_ambiguous else ()
    return word, _parse_number(number), tags[0] if tags else None, False, alternative_words


def _parse_delimited_line(line: str, tag_columns: list[int] | None) -> ParsedLine | None:
    """Parse `line` as cells between commas or similar separators; return None if it is not."""
    cells = _split_cells(line)
    word, *other_cells = cells
    if not (other_cells and word and (any(map(str.isalpha, line)) or line.endswith(","))):
        return None  # such as punctuation in a stop-word list, or 9/11
    is_chinese = HAN_CHARACTER.search(word)
    # English prose has a space after its commas, as in Washington, DC.
    is_table_row = _TABLE_SEPARATOR.search(line) and (is_chinese or ", " not in line)
    parsed_line = _parse_cells(cells, tag_columns)
    _, number, tag, _, _ = parsed_line
    has_header = tag_columns is not None
    if is_table_row and (tag or not any(other_cells) or has_header or _QUOTED.match(line)):
        return parsed_line
    if number is None and not KNOWN_TAG.fullmatch(tag or ""):
        return None
    return parsed_line if is_chinese else (word, number, tag, False, (line,))


def _parse_space_separated_line(line: str) -> ParsedLine | None:
    """Parse `line` in HanLP's or jieba's syntax; return None if it has no number and no tag."""
    for pattern in (_HANLP_LINE, _JIEBA_LINE):
        match = pattern.fullmatch(" ".join(line.split()))
        if match and (_is_plausible_tag(match) if match["tag"] else match["count"]):
            word = _unquote_cell(match["word"])
            number = _parse_number(match["count"])
            tag = match["tag"]
            is_unambiguous = (
                word != match["word"]  # the word was quoted
                or (number is not None and number <= 0)
                or (KNOWN_TAG.fullmatch(tag or "") and (number or HAN_CHARACTER.search(word)))
            )
            is_blocked = pattern is _JIEBA_LINE and match["count"] == "0"
            return word, number, tag, is_blocked, () if is_unambiguous else (line,)
    return None


def _is_plausible_tag(match: re.Match[str]) -> bool:
    """Return whether the "tag" group of `match` is a tag, and not part of a name like 华为 P40."""
    tag = match["tag"]
    if match["count"] and match.end("count") < match.start("tag"):
        return not tag.istitle()  # 云岭 5 BRAND has a tag, but 小米 14 Pro has none
    is_jieba_style = re.fullmatch("[a-z_]+", tag) and HAN_CHARACTER.search(match["word"])
    return bool(is_jieba_style or KNOWN_TAG.fullmatch(tag))


def _parse_unlabeled_line(line: str) -> ParsedLine:
    """Parse all of `line` as one word. Its Chinese parts, as in 青禾、云计算, are alternatives."""
    word = _unquote_cell(line)
    parts = _SEPARATOR.sub(" ", line).split() if word == line else []
    # A single character is unsafe as an alternative word, since it would split longer words.
    if len(parts) > 1 and all(map(HAN_CHARACTER.search, parts)) and min(map(len, parts)) == 1:
        raise AmbiguousPhraseError("may be one word or several")
    return word, None, None, False, _select_chinese_words(parts)


def _is_dictionary(parsed_lines: list[ParsedLine]) -> bool:
    """Return whether the numbers after spaces in a term list's `parsed_lines` are counts.

    They are if most lines have labels, and either one has a known tag or many have numbers.
    """
    labeled_count = sum(
        number is not None or tag is not None for _, number, tag, _, _ in parsed_lines
    )
    is_mostly_labeled = 2 * labeled_count > len(parsed_lines)
    return _has_counts(parsed_lines) or (
        is_mostly_labeled and any(map(_has_known_tag, parsed_lines))
    )


def _has_known_tag(parsed_line: ParsedLine) -> bool:
    """Return whether `parsed_line` has a Chinese word and a tag that is unlikely to be text."""
    word, _, tag, _, _ = parsed_line
    return bool(tag and _TERM_LIST_TAG.fullmatch(tag) and HAN_CHARACTER.search(word))


def _split_terms(
    line: str, parsed_line: ParsedLine, is_dictionary: bool, has_header: bool
) -> list[str]:
    """Return the terms on one `line` of a term list. It parses as `parsed_line`."""
    if "\t" in line:
        cells = line.split("\t")
    else:
        line = _SOGOU_PINYIN.sub("", _TRAILING_COMMENT.sub("", line))
        cells = [FORMULA_GUARD.sub("", cell) for cell in _TERM_CELL.findall(line)]
    cells = list(filter(None, map(_unquote_cell, cells)))
    word, number, tag, _, _ = parsed_line
    if len(cells) > 1:
        label = unicodedata.normalize("NFKC", cells[1])
        has_labels = has_header or _NUMBER.fullmatch(label) or _TERM_LIST_TAG.fullmatch(label)
        return cells[:1] if has_labels else cells
    is_labeled = number is not None or tag is not None
    if _has_known_tag(parsed_line) or (
        is_labeled and (is_dictionary or has_header or "@@" in line)
    ):
        return [word]
    return line.split() if _SPACED_CHINESE_WORDS.fullmatch(line.strip(" ")) else cells


def _has_counts(parsed_lines: list[ParsedLine]) -> bool:
    """Return whether so many `parsed_lines` have numbers that the 737 of `波音 737` is a count."""
    counted_words = {
        word for word, number, _, _, _ in parsed_lines if number and not word.isascii()
    }
    return len(counted_words) >= _MIN_COUNTED_WORDS and 2 * len(counted_words) > len(parsed_lines)


def _read_workbook_rows(path: StrPath) -> list[ParsedLine]:
    """Return the rows of a workbook with a "word" column, and optional "count" and "tag" ones."""
    from segmenter.files.spreadsheets import read_workbook  # slow to import

    reporter = Reporter(str(path), raise_error, on_warning=lambda _: None)
    parsed_lines: list[ParsedLine] = []
    for header, rows in read_workbook(path, "word", (), reporter):
        for row in rows:
            cells = dict(zip(header.names, map(_strip_whitespace, row), strict=True))
            count = cells.get("count", "")
            number = _parse_number(count) if _NUMBER.fullmatch(count) else None
            if word := _strip_whitespace(row[header.column_index]):
                parsed_lines.append((word, number, cells.get("tag") or None, False, ()))
    return parsed_lines


def _select_chinese_words(parts: list[str]) -> tuple[str, ...]:
    """Return the `parts` that have 2 to 16 word characters, at least one of them Chinese."""
    return tuple(filter(_CHINESE_WORD.fullmatch, parts))


def _strip_whitespace(text: str) -> str:
    """Return `text` without invisible characters and surrounding whitespace."""
    return remove_invisible(text).strip()


def _unquote_cell(cell: str) -> str:
    """Return `cell` without surrounding whitespace and quotes, and with `""` unescaped."""
    cell = _strip_whitespace(cell)
    match = _QUOTED.fullmatch(cell)
    return match["content"].replace('""', '"').strip() if match else cell


def _parse_number(text: str | None) -> float | None:
    """Parse `text`, which may have thousands separators. Return None if it is None or empty."""
    return float(text.replace(",", "")) if text else None


def _make_line_error(cause: object, line: str, line_number: int, name: str) -> InputError:
    """Return the error for a malformed `line` of the word list `name`."""
    return InputError(
        f"{name}, line {line_number}: {line[:_MAX_EXCERPT_LENGTH]!r} {cause}; "
        "give one word a line, and then a tab before any count or tag"
    )
