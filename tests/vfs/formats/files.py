"""Documents for tests, and a short way to call the tools on them."""

import io
import zipfile
from pathlib import Path

import scopefs

SAMPLES = Path(__file__).with_name("samples")


def sample(name):
    return (SAMPLES / name).read_bytes()


def saved(document):
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def repacked(data, member, change):
    """The same zip, with `change` made to one member's bytes."""
    file = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(data)) as old,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == member else old.read(name))
    return file.getvalue()


def caller(scope):
    registry = scopefs.Registry(scopefs.file_tools(scope))
    return lambda name, context=None, **arguments: registry.dispatch(name, arguments, context)


def lines_of(scope, path):
    return [row.partition("\t")[2] for row in scope.read_page(path).content.split("\n")]
