"""ripgrep's own engine, which pydantic ships.

It takes linear time, but says only whether a text matches, and cannot be interrupted.
"""

import math
import time
from collections.abc import Callable
from functools import partial

from pydantic_core import SchemaError, SchemaValidator, core_schema

from scopefs.vfs.call import check_call, time_left
from scopefs.vfs.errors import Timeout
from scopefs.vfs.grep.reader import invalid, too_complex

ORDINARY_SIZE = 100
"""A pattern that expands to no more than this surely compiles, and is quick on any text."""
MOST_STEPS = 30_000_000
"""At worst, the engine takes a step for each character of text and each class of the pattern."""

Test = Callable[[str], bool]


def compiled(source: str, size: int) -> Test:
    schema = core_schema.str_schema(pattern=f"(?m){source}", regex_engine="rust-regex")
    try:
        test = SchemaValidator(schema).isinstance_python
    except SchemaError as error:
        problem = str(error).rpartition("error: ")[2]
        raise (too_complex() if "exceed" in problem else invalid(problem)) from None
    if size <= ORDINARY_SIZE:
        return test
    return partial(_cautiously, test, max(MOST_STEPS // size, size))


def _cautiously(test: Test, part_length: int, text: str) -> bool:
    """Try a long text in parts first, to learn whether there is time for the whole of it."""
    check_call()
    if len(text) > part_length and time_left(math.inf) < math.inf:
        started = time.monotonic()
        for start in range(0, len(text), part_length):
            test(text[start : start + part_length])
            if 2 * (time.monotonic() - started) > time_left(math.inf):
                raise Timeout("The pattern is too slow on these files. Use smaller counts.")
    return test(text)
