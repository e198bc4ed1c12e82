"""Progress reporting for work that is a sequence of steps rather than a loop."""

import contextlib
from collections.abc import Callable, Iterator

from segmenter.progress import Progress


@contextlib.contextmanager
def track_steps(
    progress: Progress, description: str, step_count: int = 1
) -> Iterator[Callable[[], object]]:
    """Report a `with` block of `step_count` steps to `progress`.

    Yield a function to call between two steps. The last step ends with the block.
    """
    steps = iter(progress(range(step_count), description))
    next(steps, None)
    yield lambda: next(steps, None)
    for _ in steps:
        pass
