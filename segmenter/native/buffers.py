"""Allocate large buffers, and pack arrays into one flat buffer.

A compiled table is a named tuple of arrays, called *sections*. Packed into one buffer, it can be
read from the cache and used without parsing.
"""

import contextlib
import mmap
import struct
import sys
from itertools import accumulate
from typing import Any, NamedTuple, TypeVar

_CACHE_LINE_BYTES = 64  # sections are aligned to this, so that no row straddles two cache lines

Sections = TypeVar("Sections", bound=NamedTuple)


class HashMapSections(NamedTuple):
    """The sections of a `containers_kernel.PerfectHashMap`."""

    value_bits: Any  # one C int: how many low bits of a slot hold the value
    pilots: Any  # 16 bits per bucket
    slots: Any  # 64 bits per slot


def allocate_huge_pages(size: int) -> memoryview:
    """Allocate `size` zeroed bytes, in huge pages if available: they are faster to access."""
    memory = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    with contextlib.suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
    return memoryview(memory)


def release_freed_memory() -> None:
    """Return freed heap memory to the operating system. glibc would retain much of it."""
    if sys.platform == "linux":
        with contextlib.suppress(ImportError, OSError, AttributeError):  # musl has no malloc_trim
            import ctypes

            ctypes.CDLL(None).malloc_trim(0)


def allocate_sections(sizes: list[int]) -> list[memoryview]:
    """Allocate zeroed sections of `sizes` bytes, contiguously so that they share huge pages."""
    *offsets, total_size = accumulate(map(_align_to_cache_line, sizes), initial=0)
    buffer = allocate_huge_pages(total_size)
    return [buffer[offset : offset + size] for offset, size in zip(offsets, sizes, strict=True)]


def pack_sections(sections: NamedTuple) -> memoryview:
    """Copy `sections` into one buffer, after a header that holds the byte size of each."""
    views = [memoryview(section).cast("B") for section in sections]
    header = _make_header_struct(len(views)).pack(*map(len, views))
    views.insert(0, memoryview(header))
    buffer = allocate_huge_pages(sum(_align_to_cache_line(len(view)) for view in views))
    offset = 0
    for view in views:
        buffer[offset : offset + len(view)] = view
        offset += _align_to_cache_line(len(view))
    return buffer


def unpack_sections(sections_type: type[Sections], buffer: Any) -> Sections:
    """Return a `sections_type` of byte views into `buffer`, the result of `pack_sections`.

    If `buffer` is already a `sections_type`, return it unchanged.
    """
    if isinstance(buffer, sections_type):
        return buffer
    header = _make_header_struct(len(sections_type._fields))
    view = memoryview(buffer)
    sections = []
    offset = _align_to_cache_line(header.size)
    for size in header.unpack_from(view):
        sections.append(view[offset : offset + size])
        offset += _align_to_cache_line(size)
    return sections_type._make(sections)


def _make_header_struct(section_count: int) -> struct.Struct:
    return struct.Struct(f"={section_count}q")


def _align_to_cache_line(size: int) -> int:
    return size + -size % _CACHE_LINE_BYTES
