"""The changes to input text that `--unwrap` and `--exclude-pattern` select.

A *block* is a string of whole lines, each of which ends in a newline.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

import regex

from segmenter.concurrency import iter_batches
from segmenter.errors import InputError
from segmenter.files.text import split_block


class PatternRemover:
    """A filter that removes the matches of the regular expressions in `sources`.

    Each match becomes a line break, so that its neighbors form no word or phrase. With
    `keeps_offsets`, it becomes one space for each character instead.
    """

    def __init__(self, sources: Sequence[str], *, keeps_offsets: bool) -> None:
        self._patterns = list(map(_compile_pattern, sources))
        self._keeps_offsets = keeps_offsets

    def remove_matches(self, text: str) -> str:
        """Return `text` without the matches in each of its lines."""
        return "\n".join(map(self._remove_line_matches, text.split("\n")))

    def _remove_line_matches(self, line: str) -> str:
        # Every pattern sees the original line, so that their order does not matter.
        spans = [match.span() for pattern in self._patterns for match in pattern.finditer(line)]
        parts = []
        offset = 0
        for start, end in sorted(spans):
            start = max(start, offset)
            if start < end:  # an empty match would split a word
                parts += [line[offset:start], " " * (end - start) if self._keeps_offsets else "\n"]
                offset = end
        return "".join(parts) + line[offset:]


def join_into_blocks(lines: Iterable[str]) -> Iterator[str]:
    """Group `lines`, which have no line endings, into blocks."""
    return ("\n".join(batch) + "\n" for batch in iter_batches(lines))


def unwrap_text(text: str) -> str:
    """Join the lines of one record's `text` at their most probable width, as `--unwrap` does."""
    from segmenter.files.unwrap import unwrap_lines

    return "\n".join(unwrap_lines(text.splitlines(), True)[1])


def unwrap_blocks(blocks: Iterator[str]) -> Iterator[str]:
    """Join the lines of `blocks` at their most probable width, as `--unwrap` does."""
    from segmenter.files.unwrap import unwrap_lines

    yield from join_into_blocks(unwrap_lines(_iter_lines(blocks), True)[1])


def unwrap_blocks_if_wrapped(
    blocks: Iterator[str], on_unwrap: Callable[[str], object]
) -> Iterator[str]:
    """Yield `blocks`, with their lines joined if they are plainly wrapped at one width.

    `on_unwrap` then receives that width, such as "34 characters".
    """
    from segmenter.files.unwrap import detect_wrap_width, join_wrapped_lines

    sample_blocks = []

    def iter_sample_blocks() -> Iterator[str]:
        for block in blocks:
            sample_blocks.append(block)
            yield block

    wrap_width = detect_wrap_width(_iter_lines(iter_sample_blocks()))
    all_blocks = chain(sample_blocks, blocks)
    if wrap_width is None:
        yield from all_blocks  # splitting them into lines would slow counting
    else:
        on_unwrap(str(wrap_width))
        yield from join_into_blocks(join_wrapped_lines(_iter_lines(all_blocks), wrap_width))


def _iter_lines(blocks: Iterable[str]) -> Iterator[str]:
    return chain.from_iterable(map(split_block, blocks))


def _compile_pattern(source: str) -> "regex.Pattern[str]":
    try:
        return regex.compile(source)
    except regex.error as error:
        raise InputError(
            f"--exclude-pattern must be a regular expression, got {source!r}: {error}"
        ) from error
