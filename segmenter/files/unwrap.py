"""Join hard-wrapped lines into paragraphs, so that a line break splits no word.

All functions take lines without their line endings, and use bounded memory.

- `unwrap_lines(lines, unwrap)` is the whole procedure. It returns `(wrap_width, paragraphs)`.
- `detect_wrap_width(lines)` reads at most `MAX_SAMPLE_LINES` lines, and returns a `WrapWidth`, or
  None if they are not plainly wrapped. `str(wrap_width)` suits a message: "34 characters".
- `join_wrapped_lines(lines, wrap_width)` lazily yields the paragraphs. A line that is not joined,
  even a blank one, is yielded unchanged.
- `remove_ocr_spaces(text)` removes the single spaces between Chinese characters.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

MAX_SAMPLE_LINES = 2000
MAX_SAMPLE_LENGTH = 200_000  # characters
MAX_PARAGRAPH_LENGTH = 100_000  # characters; a longer paragraph ends at its next sentence end

# Widths, in Chinese characters.
_MIN_WIDTH = 10
_MIN_UNPUNCTUATED_WIDTH = 15  # shorter lines without punctuation are verse or a list
_MAX_WIDTH = 200
_WIDTH_TOLERANCE = 2  # for hanging punctuation, and for a first line whose indent was stripped
_MAX_WIDTH_CHANGE = 0.2  # relative, between the parts of one file

# Thresholds of `detect_wrap_width`.
_MIN_BREAK_COUNT = 2
_RELIABLE_BREAK_COUNT = 12
_MIN_PEAK_RATIO = 4  # lines of exactly the width, for each that is a few characters shorter
_MIN_BREAK_SHARE = 0.2  # of all lines
_MAX_OVERLONG_RATIO = 0.15  # lines beyond the width, for each line that is joined
_MIN_BIGRAM_MARGIN = 6  # a smaller expected difference in bigram matches may be chance

HAN = "\u2e80-\u2fdf\u3005\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
CJK = HAN + "\u3001-\u30ff\ufe30-\ufe4f\uff01-\uff60‘’“”…—"  # with kana and punctuation
_HAN_NUMERALS = "一二三四五六七八九十百千零〇"
_NUMERAL = f"[0-9０-９{_HAN_NUMERALS}]"

# A class as large as `HAN` takes milliseconds to compile, which every command would wait for.
# These patterns use any letter beyond Latin-1 instead, or are compiled on first use.
_LETTER = r"[^\W\0-\xff]"
_OCR_SPACE = f" (?<=[{CJK}] )(?=[{CJK}])"
_HAN_PAIR = re.compile(_LETTER * 2)
_SENTENCE_END = re.compile(r"[。！？!?…：:.．][”’」』）)\"']*\Z")
_CLAUSE_END = re.compile(r"[。！？!?…：:.．，,；;、][”’」』）)\"']*\Z")
_PROSE_PUNCTUATION = re.compile(rf"[，。；！？、]|[a-z][,.] |{_LETTER}[,.;!?](?: |{_LETTER})")
# The start of a line that would have moved to the previous line only as a whole.
_FIRST_TOKEN = re.compile(r"[“‘「『（《]*(?:[!-~À-ɏ]+|.)[，。、；：！？”’」』）》…—]*")
_LIST_MARKER = re.compile(
    rf"[•●○■□◆◇▪▶►★☆※√\uf020-\uf0ff]|[-–*+·>] |#+ |[（(]{_NUMERAL}{{1,3}}[）)]|[①-⒛]"
    rf"|{_NUMERAL}{{1,3}}(?:、|[.．)）](?!\d))|\d+(?:\.\d+)+\s|[A-Za-z][.)] "
    rf"|第{_NUMERAL}+(?:[章节節回条條篇卷编編]|部分)(?:\s|\Z)"
)
# A table's row or rule, an entry of a table of contents, or a page number.
_LAYOUT_LINE = re.compile(
    r"\t| {3,}\S.* {3}|[|│┃].*[|│┃]|[-=_*─━]{6}|[.·…]{4}\s*\d+\Z|\A[-—第 ]*\d+[-—页 ]*\Z"
)
_LAYOUT_CHARACTER = re.compile(
    r"[-\t |│┃=_*─━\d]"
)  # a much faster test, which each of those passes


class WrapWidth(NamedTuple):
    """The width at which a text is wrapped, and the conventions of the program that wrapped it."""

    size: int
    is_in_columns: bool = False  # a non-ASCII character takes two columns
    is_double_spaced: bool = False  # a blank line follows each line
    splits_latin_words: bool = False  # lines break at exactly `size`, even within a Latin word

    def __str__(self) -> str:
        return f"{self.size} {'columns' if self.is_in_columns else 'characters'}"

    @property
    def han_size(self) -> int:
        """The width of one Chinese character."""
        return 2 if self.is_in_columns else 1

    def measure_text(self, text: str) -> int:
        """Return the width of `text`, in the unit of `size`."""
        if self.is_in_columns:
            return 2 * len(text) - len(text.encode("ascii", "ignore"))
        return len(text)

    def is_overlong(self, line: str) -> bool:
        """Return whether `line` exceeds the width by more than hanging punctuation would."""
        return self.measure_text(line.strip()) > self.size + (_WIDTH_TOLERANCE + 1) * self.han_size


def unwrap_lines(
    lines: Iterable[str], unwrap: bool | None = None
) -> tuple[WrapWidth | None, Iterator[str]]:
    """Return the wrap width of `lines`, or None if none is joined, and their paragraphs.

    If `unwrap` is None, lines are joined only if they are plainly wrapped. If it is True, they are
    joined at their most probable width, and OCR's spaces are removed. If it is False, they are
    unchanged. Unless it is False, the call reads a sample of `lines` before it returns.
    """
    remaining_lines = iter(lines)
    if unwrap is False:
        return None, remaining_lines
    if unwrap:
        remaining_lines = map(remove_ocr_spaces, remaining_lines)
    sample = _read_sample(remaining_lines)
    wrap_width = detect_wrap_width(sample)
    if unwrap and wrap_width is None:
        wrap_width = _guess_wrap_width(sample)
    all_lines = chain(sample, remaining_lines)
    return wrap_width, join_wrapped_lines(all_lines, wrap_width) if wrap_width else all_lines


def detect_wrap_width(lines: Iterable[str]) -> WrapWidth | None:
    """Return the width at which the first of `lines` are plainly wrapped, or else None.

    Text is plainly wrapped if many lines reach one width, few exceed it, and the lines that reach
    it are prose that continues on the next line.
    """
    sample = _read_sample(iter(lines))
    wrap_width = _estimate_wrap_width(sample)
    if wrap_width is None or not _MIN_WIDTH <= wrap_width.size / wrap_width.han_size <= _MAX_WIDTH:
        return None
    sample = [line for line in sample if line.strip()]
    overlong_count = sum(map(wrap_width.is_overlong, sample))
    if overlong_count > _MAX_OVERLONG_RATIO * len(sample):  # the usual case, and a cheap test
        return None
    breaks = [pair for pair in pairwise(sample) if _is_wrapped(*pair, wrap_width)]
    is_plain = (
        _has_enough_breaks(breaks, sample, wrap_width)
        and overlong_count <= _MAX_OVERLONG_RATIO * len(breaks)
        and _is_running_prose(breaks)
        and not _has_unrelated_lines(breaks, sample)
    )
    return wrap_width if is_plain else None


def join_wrapped_lines(lines: Iterable[str], wrap_width: WrapWidth) -> Iterator[str]:
    """Yield the paragraphs of `lines`, which are wrapped at `wrap_width`."""
    remaining_lines = iter(lines)
    last_line = next(remaining_lines, None)
    if last_line is None:
        return
    paragraph = last_line
    skipped_lines: list[str] = []  # the blank line after `last_line`, in double-spaced text
    local_width = wrap_width  # the parts of a collection may be wrapped at different widths
    for line in remaining_lines:
        if wrap_width.is_double_spaced and not skipped_lines and not line.strip():
            skipped_lines.append(line)
            continue
        if _is_plain_break(last_line, line, wrap_width) and len(paragraph) < MAX_PARAGRAPH_LENGTH:
            paragraph += line
        else:
            local_width = _find_local_width(last_line, line, wrap_width) or local_width
            is_wrapped = _is_wrapped(last_line, line, wrap_width) or (
                local_width != wrap_width and _is_wrapped(last_line, line, local_width)
            )
            if is_wrapped and not _is_full_paragraph(paragraph):
                paragraph = paragraph.rstrip()
                paragraph += _choose_line_separator(last_line, line, wrap_width) + line.lstrip()
            else:
                yield paragraph
                yield from skipped_lines
                paragraph = line
        last_line, skipped_lines = line, []
    yield paragraph
    yield from skipped_lines


def remove_ocr_spaces(text: str) -> str:
    """Remove each single space between two Chinese characters or punctuation marks of `text`."""
    return re.sub(_OCR_SPACE, "", text)


def choose_separator(line: str, next_line: str) -> str:
    """Return what replaces the break between two stripped lines: a space between Latin words."""
    # Both scripts use the same quotation marks, so the characters beyond them decide.
    is_chinese = _is_cjk(line.rstrip("’”")[-1:]) or _is_cjk(next_line.lstrip("‘“")[:1])
    return "" if is_chinese or line[-1] in "-/" or next_line[0] in "’”" else " "


def get_first_token(line: str) -> str:
    """Return the start of the non-blank `line` that a line break cannot split."""
    match = _FIRST_TOKEN.match(line)
    return match[0] if match else ""


def is_sentence_end(line: str) -> bool:
    """Return whether the stripped `line` ends a sentence."""
    return bool(_SENTENCE_END.search(line[-4:]))


def is_clause_end(line: str) -> bool:
    """Return whether the stripped `line` ends a sentence or a clause."""
    return bool(_CLAUSE_END.search(line[-4:]))


def has_prose_punctuation(line: str) -> bool:
    """Return whether `line` has the punctuation of sentences, which headings and labels lack."""
    return bool(_PROSE_PUNCTUATION.search(line))


def is_list_marker(text: str) -> bool:
    """Return whether all of `text` is the bullet or number of a list item or a heading."""
    return bool(_LIST_MARKER.fullmatch(text) or _LIST_MARKER.fullmatch(text + " "))


def is_paragraph_boundary(line: str, next_line: str) -> bool:
    """Return whether the wording of two stripped lines separates them, whatever their widths."""
    if is_clause_end(line):
        # Lines of verse have their punctuation at the same offsets.
        if len(line) == len(next_line) and _find_pauses(line) == _find_pauses(next_line):
            return True
        is_heading = not (has_prose_punctuation(next_line) or is_clause_end(next_line))
        if is_heading and is_sentence_end(line) and 2 * len(next_line) < len(line):
            return True
        return bool(_LIST_MARKER.match(next_line))
    if not _LIST_MARKER.match(next_line):
        return False
    # Within a sentence, 三、 may be the end of a wrapped word, as in 初二、初三、.
    is_ambiguous = next_line[0].isalnum() and has_prose_punctuation(line)
    return not is_ambiguous or bool(_LIST_MARKER.match(line))


def _read_sample(lines: Iterator[str]) -> list[str]:
    """Consume and return the first of `lines`, up to the sample's limits."""
    sample = []
    sample_length = 0
    for line in lines:
        sample.append(line)
        sample_length += len(line)
        if len(sample) >= MAX_SAMPLE_LINES or sample_length >= MAX_SAMPLE_LENGTH:
            break
    return sample


def _estimate_wrap_width(sample: Sequence[str]) -> WrapWidth | None:
    """Return the width that most unfinished lines of `sample` have, or None if there are none."""
    lines = [line.rstrip() for line in sample if line.strip()]
    unfinished_lines = [line for line in lines[:-1] if not is_sentence_end(line)]
    if not unfinished_lines:
        return None
    candidates = []
    for unit in (WrapWidth(0), WrapWidth(0, is_in_columns=True)):
        line_counts = Counter(map(unit.measure_text, unfinished_lines))
        # The weight is the amount of text, or short headings could outnumber the wrapped lines.
        weights = {
            size: size * sum(line_counts[size - gap] for gap in range(unit.han_size))
            for size in line_counts
        }
        size = max(weights, key=weights.__getitem__)
        # A window of equal width in both units makes their counts comparable.
        window = range(size - unit.han_size, size + unit.han_size + 1)
        match_count = sum(line_counts[other_size] for other_size in window)
        candidates.append((match_count, unit._replace(size=size)))
    _, wrap_width = max(candidates, key=lambda candidate: candidate[0])

    is_followed_by_blank = [
        not next_line.strip()
        for line, next_line in pairwise(sample)
        if wrap_width.measure_text(line.rstrip()) == wrap_width.size and not is_sentence_end(line)
    ]
    latin_break_sizes = [
        wrap_width.measure_text(line)
        for line, next_line in pairwise(filter(str.strip, sample))
        if _is_within_latin_text(line, next_line) and _is_wrapped(line, next_line, wrap_width)
    ]
    exact_count = latin_break_sizes.count(wrap_width.size)
    return wrap_width._replace(
        is_double_spaced=sum(is_followed_by_blank) > 0.9 * len(is_followed_by_blank),
        splits_latin_words=exact_count >= max(3, 0.9 * len(latin_break_sizes)),
    )


def _guess_wrap_width(sample: Sequence[str]) -> WrapWidth | None:
    """Return the most probable width of `sample`, unless it is plainly verse, a list or records."""
    wrap_width = _estimate_wrap_width(sample)
    if wrap_width is None:
        return None
    sample = [line for line in sample if line.strip()]
    breaks = [pair for pair in pairwise(sample) if _is_wrapped(*pair, wrap_width)]
    is_wide = wrap_width.size >= _MIN_UNPUNCTUATED_WIDTH * wrap_width.han_size
    prose_count = sum(has_prose_punctuation(line + next_line) for line, next_line in breaks)
    is_possible = is_wide or prose_count > _MIN_BREAK_SHARE * len(breaks)
    return wrap_width if is_possible and not _has_unrelated_lines(breaks, sample) else None


def _is_wrapped(line: str, next_line: str, wrap_width: WrapWidth) -> bool:
    """Return whether `next_line` continues `line`, because it did not fit in `wrap_width`."""
    if _is_plain_break(line, next_line, wrap_width):
        return True
    text, next_text = line.strip(), next_line.strip()
    if not text or not next_text:
        return False
    free_size = wrap_width.size - wrap_width.measure_text(line.rstrip())
    if free_size > 0:
        token = get_first_token(next_text)
        needed_size = wrap_width.measure_text(token) + len(choose_separator(text, next_text))
        if not is_sentence_end(text):
            needed_size += _WIDTH_TOLERANCE * wrap_width.han_size
        if free_size >= needed_size or 2 * free_size > wrap_width.size:
            return False
    elif wrap_width.is_overlong(text):
        return False
    # An indent starts a paragraph, unless it aligns the rest of a list item or a sentence.
    indent, next_indent = _measure_indent(line), _measure_indent(next_line)
    if next_indent > 1 and is_sentence_end(text) and next_indent >= indent:
        return False
    if next_indent > indent + 1 and not (_LIST_MARKER.match(text) or text[-1].isalnum()):
        return False
    if _is_layout_line(text) or _is_layout_line(next_text):
        return False
    return not is_paragraph_boundary(text, next_text)


def _is_plain_break(line: str, next_line: str, wrap_width: WrapWidth) -> bool:
    """Return whether a full `line` breaks between Han characters: a shortcut for most breaks."""
    return (
        "一" <= line[-1:] <= "\u9fff"
        and "一" <= next_line[:1] <= "\u9fff"
        and wrap_width.measure_text(line) == wrap_width.size
        and next_line[0] not in _HAN_NUMERALS + "第"
        and not _LAYOUT_CHARACTER.search(line + next_line)
    )


def _is_layout_line(line: str) -> bool:
    """Return whether the stripped `line` is part of a table, or a page number."""
    return bool(_LAYOUT_CHARACTER.search(line) and _LAYOUT_LINE.search(line))


def _find_local_width(line: str, next_line: str, wrap_width: WrapWidth) -> WrapWidth | None:
    """Return the width of two equally wide, unfinished prose lines, if it is near `wrap_width`."""
    size = wrap_width.measure_text(line)
    is_candidate = (
        size == wrap_width.measure_text(next_line)
        and abs(size - wrap_width.size) <= _MAX_WIDTH_CHANGE * wrap_width.size
        and all(text[-1].isalpha() and has_prose_punctuation(text) for text in (line, next_line))
    )
    return wrap_width._replace(size=size) if is_candidate else None


def _is_full_paragraph(paragraph: str) -> bool:
    """Return whether `paragraph` must end, to keep memory bounded."""
    if len(paragraph) < MAX_PARAGRAPH_LENGTH:
        return False
    return len(paragraph) >= 2 * MAX_PARAGRAPH_LENGTH or is_sentence_end(paragraph.rstrip())


def _choose_line_separator(line: str, next_line: str, wrap_width: WrapWidth) -> str:
    """Return what replaces the break between two unstripped lines of a text file."""
    if wrap_width.measure_text(line) == wrap_width.size:
        is_number = line[-1].isdigit() and next_line[0].isdigit() and not line.isascii()
        if is_number or (wrap_width.splits_latin_words and line[-1] != " " != next_line[0]):
            return ""
    return choose_separator(line.strip(), next_line.strip())


def _has_enough_breaks(
    breaks: Sequence[tuple[str, str]], sample: Sequence[str], wrap_width: WrapWidth
) -> bool:
    """Return whether too many lines of `sample` reach `wrap_width` for that to be chance."""
    wrapped_lines = {line for line, _ in breaks}
    last_lines = [next_line.strip() for _, next_line in breaks if next_line not in wrapped_lines]
    has_whole_sentences = 2 * sum(map(is_sentence_end, last_lines)) > len(last_lines)
    min_break_count = max(_MIN_BREAK_COUNT, _MIN_BREAK_SHARE * len(sample))
    if len(breaks) >= _RELIABLE_BREAK_COUNT:
        # Text of short paragraphs has few breaks, but they are a peak among its line widths.
        size_counts = Counter(wrap_width.measure_text(line.rstrip()) for line in sample)
        shorter_size = wrap_width.size - (_WIDTH_TOLERANCE + 1) * wrap_width.han_size
        background_count = max(size_counts[shorter_size - gap] for gap in range(3))
        is_peak = size_counts[wrap_width.size] >= _MIN_PEAK_RATIO * (background_count + 1)
        return is_peak or (has_whole_sentences and len(breaks) >= min_break_count)
    # A few lines may be about equally long by chance, so they must fit the width exactly.
    exact_count = sum(
        not is_clause_end(line.rstrip()) and _is_exact_fit(line, next_line, wrap_width)
        for line, next_line in breaks
    )
    if has_whole_sentences:
        return exact_count >= max(min_break_count, len(breaks) / 2)
    return exact_count == len(sample) - 1 > _MIN_BREAK_COUNT


def _is_exact_fit(line: str, next_line: str, wrap_width: WrapWidth) -> bool:
    """Return whether `line` fits in `wrap_width`, and the start of `next_line` would not."""
    size = wrap_width.measure_text(line.rstrip())
    separator = choose_separator(line.strip(), next_line.strip())
    token_size = wrap_width.measure_text(separator + get_first_token(next_line.strip()))
    return size <= wrap_width.size < size + token_size


def _is_running_prose(breaks: Sequence[tuple[str, str]]) -> bool:
    """Return whether `breaks`, pairs of lines, fall at arbitrary points of punctuated sentences.

    Verse breaks at punctuation or has none, and records tend to start or end alike.
    """
    lines = [line.strip() for line, _ in breaks]
    half_count = len(lines) / 2
    if sum(map(is_clause_end, lines)) > half_count:
        return False
    if sum(map(has_prose_punctuation, lines)) < half_count:
        return False
    first_characters = [next_line.lstrip()[0] for _, next_line in breaks]
    last_characters = [line[-1] for line in lines]
    for characters in (first_characters, last_characters):
        counts = Counter("0" if character.isdigit() else character for character in characters)
        if max(counts.values()) > max(half_count, 1):
            return False
    pause_counts = Counter(map(_find_pauses, lines))
    return max(pause_counts.values()) <= max(half_count, 1)


def _has_unrelated_lines(breaks: Sequence[tuple[str, str]], sample: Sequence[str]) -> bool:
    """Return whether `breaks` separate records of equal length, such as truncated reviews.

    In wrapped text, the bigram across a break occurs elsewhere in `sample` as often as a bigram
    within a line does. Between records, it does so only as often as one across unrelated lines.
    """
    text = "\n".join(sample)
    bigram_counts = Counter(map(str.__add__, text, text[1:]))
    pairs = [(line.strip(), next_line.strip()) for line, next_line in breaks]
    pairs = [pair for pair in pairs if _HAN_PAIR.match(pair[0][-1] + pair[1][0])]
    observed_count = related_count = unrelated_count = 0.0
    for index, (line, next_line) in enumerate(pairs):
        observed_count += line[-1] + next_line[0] in bigram_counts
        unrelated_count += line[-1] + pairs[index - 1][1][0] in bigram_counts
        if inner_bigrams := _HAN_PAIR.findall(line):
            repeated_count = sum(bigram_counts[bigram] > 1 for bigram in inner_bigrams)
            related_count += repeated_count / len(inner_bigrams)
    margin = related_count - unrelated_count
    return margin >= _MIN_BIGRAM_MARGIN and observed_count < unrelated_count + margin / 3


def _is_cjk(character: str) -> bool:
    """Return whether `character` belongs to a script that puts no spaces between words."""
    is_hangul = "\uac00" <= character <= "\ud7af"
    return (character >= "\u2e80" and not is_hangul) or character in "…—"


def _is_within_latin_text(line: str, next_line: str) -> bool:
    """Return whether ASCII letters or digits directly surround the break between two lines."""
    characters = line[-1] + next_line[0]
    return characters.isascii() and characters.isalnum()


def _measure_indent(line: str) -> int:
    """Return the width of the leading whitespace of `line`, in columns."""
    if not line[0].isspace():
        return 0
    indent = line[: len(line) - len(line.lstrip())]
    return len(indent.expandtabs()) + indent.count("\u3000")


def _find_pauses(line: str) -> tuple[int, ...]:
    """Return the offsets of the punctuation marks in `line`."""
    return tuple(match.start() for match in _PROSE_PUNCTUATION.finditer(line))
