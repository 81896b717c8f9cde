"""Sets of files that are awkward in different ways. Each is made only when it is needed."""

import random
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.downloads import PYTHON_DOCS, corpus, prose

MEBIBYTE = 1 << 20
ROOM_TO_EDIT = 1000
DEPTH = 60


@dataclass(frozen=True)
class Shape:
    make: Callable[[], dict]
    words: tuple = ("import", "return", "class", "value", "error", "string")
    """One for each round, to grep and search for."""


def tutorial():
    return {path: text for path, text in corpus(PYTHON_DOCS).items() if "tutorial/" in path}


def source_tree():
    """Python's standard library."""
    root = Path(sysconfig.get_path("stdlib"))
    files = {file.relative_to(root): file for file in sorted(root.rglob("*.py"))}
    return {
        path.as_posix(): file.read_text("utf-8")
        for path, file in files.items()
        if not {"site-packages", "test", "tests"} & set(path.parts)
    }


def tiny_files():
    words = Shape.words
    return {f"{n // 1000}/{n}.md": f"Note {n}: {words[n % len(words)]}\n" for n in range(100_000)}


def large_files():
    text, size = prose(PYTHON_DOCS), MEBIBYTE - ROOM_TO_EDIT
    return {f"{number}.md": text[number * size :][:size] for number in range(10)}


def huge_line():
    return {"line.txt": prose(PYTHON_DOCS)[: MEBIBYTE - ROOM_TO_EDIT].replace("\n", " ")}


CHINESE_WORDS = ("文件", "搜索", "租户", "存储", "目录", "编辑")


def chinese_text():
    """Random words of two characters, with no spaces between them."""
    chance, characters = random.Random(0), [chr(0x4E00 + number) for number in range(3000)]
    words = [*CHINESE_WORDS, *("".join(chance.choices(characters, k=2)) for _ in range(5000))]

    def page():
        return "".join(f"{''.join(chance.choices(words, k=20))}。\n" for _ in range(80))

    return {f"文档/第{number}章.md": page() for number in range(500)}


def deep_tree():
    text = prose(PYTHON_DOCS)
    return {
        f"{branch}/{'level/' * depth}page.md": text[(branch * DEPTH + depth) * 2000 :][:2000]
        for branch in range(20)
        for depth in range(DEPTH)
    }


TUTORIAL = Shape(tutorial)
AWKWARD = {
    "a source tree": Shape(source_tree),
    "100,000 tiny files": Shape(tiny_files),
    "ten 1 MiB files": Shape(large_files),
    "one 1 MiB line": Shape(huge_line),
    "Chinese text": Shape(chinese_text, CHINESE_WORDS),
    f"a tree {DEPTH} deep": Shape(deep_tree),
}
