"""Times work in CPU seconds, which other programs on the machine disturb least."""

import gc
import resource
import time
from collections.abc import Callable


def cpu_seconds(work: Callable[[], object]) -> float:
    """Of this process and of those that it has waited for, such as the C preprocessor."""
    gc.collect()
    before = _now()
    work()
    return _now() - before


def best_of(runs: int, work: Callable[[], object]) -> float:
    return min(cpu_seconds(work) for _ in range(runs))


def _now() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime
