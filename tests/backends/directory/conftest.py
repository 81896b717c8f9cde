import pytest

import scopefs


@pytest.fixture
def root(tmp_path):
    """The folder that `files` serves."""
    folder = tmp_path / "disk" / "acme"
    folder.mkdir(parents=True)
    return folder


@pytest.fixture(params=["store", "folder"])
def files(request, root):
    if request.param == "folder":
        yield scopefs.open_folder(root)
        return
    with scopefs.open_store(root.parent) as store:
        yield store.scope("acme")


@pytest.fixture
def outside(tmp_path):
    """A neighbouring tenant's folder, whose name starts like ours."""
    folder = tmp_path / "disk" / "acme2"
    folder.mkdir(parents=True)
    (folder / "a.md").write_text("secret")
    return folder
