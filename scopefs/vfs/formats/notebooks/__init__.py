"""Jupyter notebooks: shown as cells, edited inside a cell's source, and kept valid."""

EXTENSION = ".ipynb"


def is_notebook(path: str) -> bool:
    return path[-len(EXTENSION) :].lower() == EXTENSION
