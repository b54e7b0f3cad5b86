"""Progress, cancellation, and running independent pieces of work side by side."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import partial
from threading import Event
from typing import TypeVar

from .errors import Cancelled

Piece = TypeVar("Piece")
Result = TypeVar("Result")

MOST_WORKERS = 8  # Each holds a tile or a block of pings, so this bounds memory.

compiling = Event()


@dataclass
class _Running:
    """What a piece and the thread that waits for it tell each other."""

    threads: int = 1  # That it has to itself
    done: float = 0.0
    stop: bool = False


_running: ContextVar[_Running | None] = ContextVar("running", default=None)


def checkpoint(done: float = 0.0) -> None:
    """Inside a long piece: report the share that is done, and stop here if the work was abandoned."""
    if running := _running.get():
        running.done = max(running.done, done)
        if running.stop:
            raise Cancelled


def side_by_side(function: Callable[[Piece], Result], parts: Iterable[Piece]) -> list[Result]:
    """Inside a piece: the function's result for each part, in order, using any threads that would be idle."""
    running = _running.get()
    if not running or running.threads == 1:
        return list(map(function, parts))
    with ThreadPoolExecutor(running.threads, initializer=_running.set, initargs=(running,)) as executor:
        return list(executor.map(function, parts))


def _run_piece(function: Callable[[Piece], Result], piece: Piece, running: _Running) -> Result:
    _running.set(running)
    checkpoint()
    result = function(piece)
    running.done = 1.0
    return result


def _ignore(_: object) -> None:
    pass


@dataclass(frozen=True)
class Work:
    """How a tool talks to whoever runs it. The callbacks are only called from the caller's thread."""

    log: Callable[[str], object] = _ignore
    warn: Callable[[str], object] = _ignore
    progress: Callable[[float], object] = _ignore
    cancelled: Callable[[], bool] = lambda: False
    workers: int = field(default_factory=lambda: min(os.cpu_count() or 1, MOST_WORKERS))
    scheduler: str = ""  # The address of a Dask scheduler, whose workers see the same files
    remote: tuple[Callable[[], Executor], int] | None = None  # Once connected: its executors, and its threads
    _told_compiling: Event = field(default_factory=Event)

    def part(self, start: float, end: float) -> "Work":
        """The same work, with its progress from 0 to 1 shown as `start` to `end`."""
        return replace(self, progress=lambda done: self.progress(start + done * (end - start)))

    def parts(self, count: int) -> list["Work"]:
        """Equal parts, one after another."""
        return [self.part(index / count, (index + 1) / count) for index in range(count)]

    def at_most(self, workers: int) -> "Work":
        """The same work on fewer of this machine's threads, for pieces that each take much memory."""
        return replace(self, workers=min(self.workers, workers))

    def noting(self) -> tuple["Work", list[str]]:
        """The same work, giving each warning once, and a list that keeps them for a report."""
        warnings: list[str] = []

        def warn(text: str) -> None:
            if text not in warnings:
                warnings.append(text)
                self.warn(text)

        return replace(self, warn=warn), warnings

    def advance(self, done: float) -> None:
        """Show progress, and raise `Cancelled` if the user asked to stop."""
        self.progress(done)
        if compiling.is_set():
            compiling.clear()
            if not self._told_compiling.is_set():
                self.log("Compiling for this computer. That takes some seconds, the first time that a tool is used.")
            self._told_compiling.set()
        if self.cancelled():
            raise Cancelled

    def map(self, function: Callable[[Piece], Result], pieces: Sequence[Piece]) -> list[Result]:
        """The function's result for each piece, in order."""
        results: list[Result] = []
        self.reduce(function, pieces, results.append)
        return results

    def reduce(
        self, function: Callable[[Piece], Result], pieces: Sequence[Piece], take: Callable[[Result], object]
    ) -> None:
        """Hand each piece's result to `take`, in order, holding only a few at a time.

        Pieces may run in other processes, and more than once, so they change nothing but files of their own. On
        threads, none is still running when this returns or raises.
        """
        pending: deque[tuple[Future[Result], _Running]] = deque()
        start, threads = self.remote or (partial(ThreadPoolExecutor, self.workers), self.workers)
        with start() as executor:
            try:
                for taken in range(len(pieces)):
                    for piece in pieces[taken + len(pending) : taken + 3 * threads]:
                        running = _Running(1 if self.remote else max(threads // len(pieces), 1))
                        pending.append((executor.submit(_run_piece, function, piece, running), running))
                    while True:
                        finished = wait([pending[0][0]], timeout=0.1).done
                        self.advance((taken + sum(running.done for _, running in pending)) / len(pieces))
                        if finished:
                            break
                    take(pending.popleft()[0].result())
            finally:
                for future, running in pending:
                    running.stop = True
                    future.cancel()
