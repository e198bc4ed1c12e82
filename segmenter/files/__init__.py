"""Readers and writers of text files, corpora, word lists and tables."""

import os
from collections.abc import Callable
from typing import TypeAlias

from segmenter.errors import InputError

StrPath: TypeAlias = str | os.PathLike[str]
# A callback that receives the error for an unreadable line. It raises the error to stop reading,
# or returns to skip the line.
OnBadLine: TypeAlias = Callable[[InputError], None]


def raise_error(error: InputError) -> None:
    """Raise `error`. This is the default `OnBadLine`, which stops at the first bad line."""
    raise error
