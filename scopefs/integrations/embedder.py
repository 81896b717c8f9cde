"""A ready embedder for `embed=`: a sentence-transformers model in ONNX form, run on the CPU."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scopefs.vfs.extras import needs_extra
from scopefs.vfs.forking import renew_after_fork

if sys.version_info >= (3, 15) and not find_spec("onnxruntime"):
    raise ModuleNotFoundError(
        "This needs onnxruntime, which the 'embed' extra installs only up to Python 3.14. "
        "Use 3.14, or if it has a build by now: pip install 'scopefs[embed]' onnxruntime",
        name="onnxruntime",
    )

with needs_extra("embed"):
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer, Truncation

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


class LocalEmbedder:
    """`model` is a repository on Hugging Face, or a folder, that holds `tokenizer.json` and
    `weights`. It must be one whose vector is the mean over its tokens, as most are."""

    def __init__(
        self,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        weights: str = "onnx/model.onnx",
        max_tokens: int = 256,
    ) -> None:
        self._weights = _file_of(model, weights)
        tokenizer = Tokenizer.from_file(_file_of(model, "tokenizer.json"))
        tokenizer.truncation = Truncation(max_tokens)
        tokenizer.padding = None
        self._tokenizer = tokenizer.compile()
        self._sessions = [self._new_session()]
        self._forked = False
        renew_after_fork(self)

    def __call__(self, texts: list[str]) -> NDArray[np.float32]:
        if self._forked:
            # The parent's session is kept, because closing it would wait for its threads.
            self._sessions.append(self._new_session())
            self._forked = False
        # On a CPU, a batch gains less than its padding costs.
        return np.array([self._vector(text) for text in texts], np.float32)

    def after_fork(self) -> None:
        self._forked = True

    def _new_session(self) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        # Idle threads would otherwise spin, and take the CPU from the rest of the app.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        return onnxruntime.InferenceSession(self._weights, options, ["CPUExecutionProvider"])

    def _vector(self, text: str) -> NDArray[np.float32]:
        session, encoding = self._sessions[-1], self._tokenizer.encode(text)
        offered = {
            "input_ids": encoding.ids,
            "attention_mask": encoding.attention_mask,
            "token_type_ids": encoding.type_ids,
        }
        inputs = {
            wanted.name: np.array([offered[wanted.name]], np.int64)
            for wanted in session.get_inputs()
        }
        vector: NDArray[np.float32] = session.run(None, inputs)[0][0].mean(axis=0)
        return vector


def _file_of(model: str | os.PathLike[str], name: str) -> str:
    if isinstance(model, str) and not Path(model).is_dir():
        return hf_hub_download(model, name)
    if not (path := Path(model, name)).is_file():
        raise FileNotFoundError(f"The model's folder has no {name}: {model}")
    return str(path)
