"""Reading ahead and writing behind. Order is kept, so results do not depend on threads."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")

DEPTH = 4
_END: Any = object()


def ahead(items: Iterable[T]) -> Generator[T, None, None]:
    """`items`, made on a thread a few steps before they are asked for. Close it to stop."""
    iterator, pool = iter(items), ThreadPoolExecutor(1)
    try:
        coming = deque(pool.submit(next, iterator, _END) for _ in range(DEPTH))
        while (item := coming.popleft().result()) is not _END:
            coming.append(pool.submit(next, iterator, _END))
            yield item
    finally:
        pool.shutdown(cancel_futures=True)


def in_turn(items: Iterable[T]) -> Generator[T, None, None]:
    """`ahead` without the thread."""
    yield from items


@contextmanager
def behind(consume: Callable[[T], None]) -> Iterator[Callable[[T], None]]:
    """A function that hands items to `consume` on a thread. An error comes back in a later call."""
    pending: deque[Future[None]] = deque()

    def hand_over(item: T) -> None:
        pending.append(pool.submit(consume, item))
        if len(pending) > DEPTH:
            pending.popleft().result()

    with ThreadPoolExecutor(1) as pool:
        yield hand_over
        for future in pending:
            future.result()
