"""Comparing a block at a time gives what comparing item by item does."""

from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from scopefs.vfs.editing import diffs

texts = st.text("ab", max_size=12)


def shared(old, new):
    return max(size for size in range(len(old) + 1) if new.startswith(old[:size]))


@given(texts, texts, texts, texts, st.sampled_from([str, list]))
def test_shared_ends_are_found_wherever_the_blocks_fall(start, old, new, end, kind):
    old, new = start + old + end, start + new + end
    head = shared(old, new)
    tail = min(shared(old[::-1], new[::-1]), len(old) - head, len(new) - head)
    with patch.object(diffs, "BLOCK_ITEMS", 3):
        assert diffs.shared_ends(kind(old), kind(new)) == (head, tail)
