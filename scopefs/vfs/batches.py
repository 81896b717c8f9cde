"""Groups work so that each group is bounded both in number and in bytes."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def batches(
    items: Iterable[T], size_of: Callable[[T], int], most_items: int, most_bytes: int
) -> Iterator[list[T]]:
    """A batch ends with the item that reaches either bound."""
    batch: list[T] = []
    size = 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if size >= most_bytes or len(batch) == most_items:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
