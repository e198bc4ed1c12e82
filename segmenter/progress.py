"""Progress reporting. The library never prints, so long loops call a caller-supplied wrapper."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

Item = TypeVar("Item")


class Progress(Protocol):
    """A wrapper around an iterable that reports its progress, such as `tqdm.tqdm`."""

    def __call__(self, items: Iterable[Item], /, desc: str) -> Iterable[Item]: ...


def hide_progress(items: Iterable[Item], /, desc: str) -> Iterable[Item]:
    """Return `items` unchanged. This is the default `Progress`."""
    return items
