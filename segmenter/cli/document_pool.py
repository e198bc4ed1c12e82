"""Parsing documents in worker processes, since their libraries hold the GIL."""

import contextlib
import os
import signal
from collections import deque
from collections.abc import Callable, Generator, Sequence
from functools import partial
from itertools import islice

from segmenter.cli.reporting import get_file_size
from segmenter.errors import InputError
from segmenter.files.documents import load_paragraphs

DocumentResult = list[str] | InputError | OSError  # the paragraphs, or why there are none

_MIN_POOL_BYTES = 200_000  # smaller input is parsed before the workers would have started
_DOCUMENTS_PER_PROCESS = 3  # results that may wait in memory, so that a slow file stalls no worker
_POLL_SECONDS = 0.1


def load_documents(
    paths: Sequence[str], encoding: str | None, unwrap: bool | None, jobs: int | None
) -> Generator[DocumentResult, None, None]:
    """Yield the result for each of `paths` in order, using `jobs` processes or else every core.

    Closing the generator terminates the processes.
    """
    load = partial(_load_document, encoding=encoding, unwrap=unwrap)
    process_count = min(len(paths), (os.cpu_count() or 1) if jobs in (None, -1) else jobs)
    if process_count > 1 and sum(map(get_file_size, paths)) >= _MIN_POOL_BYTES:
        yield from _map_in_processes(load, paths, process_count)
    else:
        yield from map(load, paths)


def _load_document(path: str, encoding: str | None, unwrap: bool | None) -> DocumentResult:
    """Return the paragraphs of `path`, or its error. Raise the error for a missing library."""
    try:
        return load_paragraphs(path, encoding, unwrap)
    except (InputError, OSError) as error:
        if isinstance(error.__cause__, ImportError):
            raise
        return error


def _map_in_processes(
    load: Callable[[str], DocumentResult], paths: Sequence[str], process_count: int
) -> Generator[DocumentResult, None, None]:
    """Yield `load(path)` for each of `paths` in order, with a bounded number of pending results."""
    import multiprocessing

    # A fork is unsafe while other threads run. Unlike an executor, a pool can be terminated.
    context = multiprocessing.get_context("spawn")
    ignore_interrupt = partial(signal.signal, signal.SIGINT, signal.SIG_IGN)
    with contextlib.ExitStack() as stack:
        # Ctrl-C reaches the workers too, and each would print a traceback. On POSIX they inherit
        # the ignored signal, which also covers their start-up.
        interrupt_handler = ignore_interrupt()
        try:
            pool = stack.enter_context(context.Pool(process_count, ignore_interrupt))
        finally:
            signal.signal(signal.SIGINT, interrupt_handler)
        workers = multiprocessing.active_children()
        submissions = (pool.apply_async(load, [path]) for path in paths)
        pending = deque(islice(submissions, _DOCUMENTS_PER_PROCESS * process_count))
        for path in paths:
            result = pending.popleft()
            while not result.ready():
                # A pool replaces a worker that has crashed, but never finishes its task.
                if not all(worker.is_alive() for worker in workers):
                    raise InputError(
                        f"a worker process ended while reading {path} or a later file; "
                        "the file may be damaged, or memory may have run out"
                    )
                result.wait(_POLL_SECONDS)
            pending.extend(islice(submissions, 1))
            yield result.get()
