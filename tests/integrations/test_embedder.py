"""The local embedder, with the real all-MiniLM-L6-v2."""

import multiprocessing
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

import scopefs

if sys.version_info >= (3, 15):
    pytest.importorskip("onnxruntime", reason="onnxruntime has no build for this Python")

from scopefs.integrations.embedder import DEFAULT_MODEL, LocalEmbedder


@pytest.fixture(scope="module")
def embed():
    try:
        return LocalEmbedder()
    except OSError:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip("The model cannot be downloaded")


def test_search_finds_files_that_share_no_word_with_the_question(embed):
    scope = scopefs.open_store(embed=embed).scope("acme")
    scope.write_many(
        {
            "1.md": "Parcels leave our warehouse on Mondays.",
            "2.md": "Refunds are paid within 14 days.",
            "3.md": "Reset a forgotten password from the login page.",
        }
    )
    questions = ["when is shipping", "can I get my money back", "locked out of my account"]
    assert [scope.search(question)[0].path for question in questions] == ["1.md", "2.md", "3.md"]


def test_text_past_the_models_length_is_cut_and_empty_text_is_taken(embed):
    vectors = embed(["word " * 300, "word " * 5000, ""])
    assert vectors.shape == (3, 384)
    assert np.allclose(vectors[0], vectors[1])


def test_a_model_is_loaded_from_a_folder(embed):
    folder = Path(hf_hub_download(DEFAULT_MODEL, "tokenizer.json")).parent
    assert np.allclose(LocalEmbedder(folder)(["walrus"]), embed(["walrus"]))


def test_a_folder_without_a_model_is_refused(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"onnx/model\.onnx"):
        LocalEmbedder(tmp_path)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_it_works_in_a_forked_child(embed):
    expected = embed(["walrus " * 99])
    child = multiprocessing.get_context("fork").Process(
        target=lambda: np.testing.assert_allclose(embed(["walrus " * 99]), expected, atol=1e-5)
    )
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0
