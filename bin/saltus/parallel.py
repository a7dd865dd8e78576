"""The worker pool's two patterns."""

import multiprocessing
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_inherited: Callable[[Any], Any]


def most_pending(workers: int) -> int:
    """How many items a map has taken at most, counting the one whose result is in use."""
    return 2 * workers + 1


def ordered_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    workers: int,
    pool: Callable[[int], Executor] = ThreadPoolExecutor,
) -> Iterator[Result]:
    """Like `Executor.map`, but it reads only a few items ahead, so that memory stays flat."""
    if workers == 1:
        yield from map(function, items)
        return
    with pool(workers) as executor:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(executor.submit(function, item))
            if len(pending) >= most_pending(workers):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def forked_map(function: Callable[[Item], Result], items: Iterable[Item], workers: int) -> Iterator[Result]:
    """For work that holds the GIL. The workers share whatever `function` refers to, such as an index."""
    global _inherited
    _inherited = function
    pool = partial(ProcessPoolExecutor, mp_context=multiprocessing.get_context("fork"), initializer=_end_with_parent)
    return ordered_map(_call_inherited, items, workers, pool)


def _end_with_parent() -> None:
    """A worker that outlived a killed parent would hold the task's pipes open, and the pipeline would wait for ever."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _call_inherited(item: Any) -> Any:
    return _inherited(item)
