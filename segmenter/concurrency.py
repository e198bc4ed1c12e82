"""Thread and fork safety: ordered parallel processing of batches, and lazy initialization."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, count, islice
from operator import length_hint
from typing import Any, Generic, TypeVar

from segmenter.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")
Value = TypeVar("Value")

BATCH_CHAR_COUNT = 1 << 15  # the arrays of a batch of this size fit in a core's L2 cache
_MIN_STEPS_PER_BATCH = 8  # bounds how far a batch can exceed its size
_ITEMS_PER_THREAD = 2  # one running and one queued, so that no thread waits for the reader

# Held while a model is loaded or a large module is imported. A fork acquires it first: the child
# inherits only the forking thread, and would deadlock on an import that another thread had begun.
LOAD_LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=LOAD_LOCK.acquire,
        after_in_parent=LOAD_LOCK.release,
        after_in_child=LOAD_LOCK.release,
    )


class lazy_property(Generic[Value]):
    """A cached property that is computed under `LOAD_LOCK`.

    `functools.cached_property` has a lock of its own, which a fork can leave permanently held.
    """

    def __init__(self, compute_value: Callable[[Any], Value]) -> None:
        self._compute_value, self.__doc__ = compute_value, compute_value.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        name, attributes = self._compute_value.__name__, vars(instance)
        with LOAD_LOCK:
            if name not in attributes:
                attributes[name] = self._compute_value(instance)
        return attributes[name]


def iter_batches(texts: Iterable[Item], size: int = BATCH_CHAR_COUNT) -> Iterator[list[Item]]:
    """Group `texts` into lists whose items have a total `len` of about `size`.

    The items are strings, measured in characters, or segmented sentences, measured in words.
    """
    if isinstance(texts, str):
        raise TypeError("texts must be an iterable of str, not one str; pass a list, as in [text]")
    reject_data_frame(texts)
    batch: list[Item] = []
    remaining, batch_length, step = iter(texts), 0, 1
    # A Python loop over each text would cost as much as segmenting a short one. So read `step`
    # texts at a time, and adapt `step` to their lengths.
    while group := list(islice(remaining, step)):
        group_length = sum(map(length_hint, group)) + len(group)
        max_step = step * size // (_MIN_STEPS_PER_BATCH * group_length)
        step = max(1, min(2 * step, max_step))
        batch += group
        batch_length += group_length
        if batch_length >= size:
            yield batch
            batch, batch_length = [], 0
    if batch:
        yield batch


def reject_data_frame(texts: object) -> None:
    """Raise `TypeError` if `texts` is a data frame or a mapping.

    Iterating over either gives its keys or its columns, which would be taken for the texts.
    """
    texts_type = type(texts)
    if isinstance(texts, Mapping):
        remedy = "pass its values, as in texts.values(), or the value that contains the texts"
    elif hasattr(texts_type, "columns") or hasattr(texts_type, "column_names"):
        remedy = "pass the column that contains them, as in table['review']"
    else:
        return
    raise TypeError(f"expected texts, not a whole {texts_type.__name__}: {remedy}")


def run_ordered(
    items: Iterable[Item | None],
    process: Callable[[Item], Result],
    consume: Callable[[Result], object],
    jobs: int,
) -> None:
    """Call `consume(process(item))` for each item in order, running `process` on `jobs` threads.

    A result is consumed as soon as it is ready, even while reading the next item blocks. A None
    in `items` signals that the next read may block. All pending items are then finished first, so
    that their errors are raised without delay.
    """
    if jobs == -1:
        jobs = os.cpu_count() or 1
    if jobs < 1:
        raise InputError(f"jobs must be >= 1, or -1 for every core, got {jobs}")
    items = iter(items)
    data_items = (item for item in items if item is not None)
    # The first item runs on this thread, so that a short input starts no thread pool.
    for item in islice(data_items, None if jobs == 1 else 1):
        consume(process(item))
    for second_item in data_items:
        _run_in_threads(chain([second_item], items), process, consume, jobs)


def _run_in_threads(
    items: Iterable[Item | None],
    process: Callable[[Item], Result],
    consume: Callable[[Result], object],
    jobs: int,
) -> None:
    """Implement `run_ordered` with the calling thread and a pool of `jobs - 1` threads."""
    from concurrent.futures import Future, ThreadPoolExecutor

    lock = threading.Lock()
    results_by_index: dict[int, Result] = {}
    consumed_count = 0  # an error stops this counter, so no later result is consumed

    def process_item(item: Item, index: int) -> None:
        """Process `item`, then consume every result that is next in order. This never waits."""
        nonlocal consumed_count
        result = process(item)
        with lock:
            results_by_index[index] = result
            while consumed_count in results_by_index:
                consume(results_by_index.pop(consumed_count))
                consumed_count += 1

    pending: deque[Future[None]] = deque()

    def collect_futures(*, must_wait: bool) -> None:
        """Remove finished futures. A failed one stays at the front, and raises on every call."""
        while pending and (must_wait or pending[0].done()):
            pending[0].result()
            pending.popleft()

    # The calling thread works too. If it slept, the pool's threads would often share one core.
    with ThreadPoolExecutor(jobs - 1) as pool:
        indices = count()
        try:
            for item in items:
                if item is not None and len(pending) < _ITEMS_PER_THREAD * (jobs - 1):
                    pending.append(pool.submit(process_item, item, next(indices)))
                elif item is not None:
                    process_item(item, next(indices))
                has_backlog = len(results_by_index) > _ITEMS_PER_THREAD * jobs
                collect_futures(must_wait=item is None or has_backlog)
        finally:
            collect_futures(must_wait=True)  # of two errors, this raises the earlier item's
