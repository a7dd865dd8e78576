"""The worker pool's two patterns."""

import multiprocessing
import os
import signal
import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import closing
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any


class KilledError(BrokenExecutor):
    """A worker or a subprocess was ended from outside. Commands exit with 137, on which the pipeline tries again."""


def raise_if_killed(name: str, status: int) -> None:
    """`status` is a subprocess's return code."""
    if status in (-signal.SIGKILL, -signal.SIGTERM):
        raise KilledError(f"{name} was killed by {signal.Signals(-status).name}")


def most_pending(workers: int) -> int:
    """How many items a map has taken at most, counting the one whose result is in use."""
    return 2 * workers + 1


def ordered_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], workers: int
) -> Iterator[Result]:
    """Like `Executor.map` on threads, but it reads only a few items ahead, so that memory stays flat."""
    if workers == 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(workers) as threads:
        yield from _in_order(threads, function, items, workers)


def forked_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], workers: int
) -> Iterator[Result]:
    """For work that holds the GIL. The workers share whatever `function` refers to, such as an index."""
    if workers == 1:
        yield from map(function, items)
        return
    # The workers end first, which frees the threads that wait for them.
    with ThreadPoolExecutor(workers) as threads, closing(_Workers(function, workers)) as forked:
        yield from _in_order(threads, forked.call, items, workers)


def _in_order[Item, Result](
    threads: ThreadPoolExecutor, function: Callable[[Item], Result], items: Iterable[Item], workers: int
) -> Iterator[Result]:
    pending: deque[Future[Result]] = deque()
    for item in items:
        pending.append(threads.submit(function, item))
        if len(pending) >= most_pending(workers):
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


class _Workers:
    """Forked processes with a pipe each, which closes when its worker dies.

    Those of ProcessPoolExecutor share one, so it waits for ever for the rest of a result that a killed worker began.
    """

    def __init__(self, function: Callable[[Any], Any], count: int) -> None:
        context = multiprocessing.get_context("fork")
        self._idle: SimpleQueue[Connection] = SimpleQueue()
        self._processes = []
        for _ in range(count):
            ours, theirs = context.Pipe()
            with theirs:
                self._processes.append(context.Process(target=_serve, args=(function, theirs), daemon=True))
                self._processes[-1].start()
            self._idle.put(ours)

    def call(self, item: Any) -> Any:
        pipe = self._idle.get()
        try:
            pipe.send(item)
            result, error = pipe.recv()
        except (EOFError, OSError) as broken:
            self._kill()  # so that no other item is waited for
            raise KilledError("a worker was killed") from broken
        finally:
            self._idle.put(pipe)
        if error:
            raise error
        return result

    def _kill(self) -> None:
        for process in self._processes:
            process.kill()

    def close(self) -> None:
        self._kill()
        for process in self._processes:
            process.join()


def _serve(function: Callable[[Any], Any], pipe: Connection) -> None:
    # Cleaning up after a signal is the parent's task.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _end_with_parent()
    while True:
        item = pipe.recv()
        try:
            pipe.send((function(item), None))
        except Exception as error:
            error.add_note(traceback.format_exc())  # a traceback is not pickled
            pipe.send((None, error))


def _end_with_parent() -> None:
    """A worker that outlived a killed parent would hold the task's pipes open, and the pipeline would wait for ever."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
