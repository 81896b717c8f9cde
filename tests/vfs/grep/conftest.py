import pytest

from scopefs.vfs.grep import corpus, prepare


@pytest.fixture
def indexed(monkeypatch):
    """Gives a function that indexes a scope's files, however few they are."""
    monkeypatch.setattr(corpus, "LEAST_EFFORT", 0)

    def index(scope):
        scope.grep("to be found nowhere")
        prepare(scope.tree)
        assert all(corpus.corpus_of(part).index for part in scope.tree.parts())
        return scope

    return index
