"""Sentence embeddings from a local ONNX model. They stay in memory, like the text they are of."""

import os
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from leakline.model.errors import LeaklineError

_PACKAGES = ("onnxruntime", "tokenizers", "huggingface_hub")
_TELEMETRY_SWITCHES = ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY")
"""Both libraries report to their makers unless these are set when they load."""
_TOKENIZER, _GRAPH = "tokenizer.json", "onnx/model.onnx"
_MOST_TOKENS = 128
_REMEMBERED = 1 << 15
"""Sentences whose vectors are kept: about 60 MB with the default model."""


class Embedder:
    """Any thread may call it."""

    def __init__(self, tokenizer: Path, graph: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the other cores are the host application's
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._inputs = [wanted.name for wanted in self._session.get_inputs()]
        recipe = Tokenizer.from_file(tokenizer)
        recipe.padding, recipe.truncation = None, Truncation(_MOST_TOKENS)
        self._tokenizer = recipe.compile()
        self._vector = lru_cache(maxsize=_REMEMBERED)(self._embed)

    def likeness(self, one: str, other: str) -> float:
        """The cosine between two sentences: near 0 if unrelated, and 1 if the same."""
        return float(self._vector(one) @ self._vector(other))

    def _embed(self, sentence: str) -> NDArray[np.float32]:
        """One at a time, so that a vector never depends on what else was in the batch."""
        tokens = self._tokenizer.encode(sentence.encode(errors="replace").decode())
        known = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
        }
        feed = {name: np.array([known[name]], np.int64) for name in self._inputs}
        by_token = np.atleast_2d(self._session.run(None, feed)[0][0])
        vector = by_token.mean(axis=0, dtype=np.float32)
        return np.asarray(vector / np.linalg.norm(vector))


@lru_cache(maxsize=1)
def embedder(model: str) -> Embedder:
    """Loads a folder or a model of the hub, once for the process."""
    if not all(map(find_spec, _PACKAGES)):
        raise LeaklineError.missing_extra("semantic", "--semantic")
    for switch in _TELEMETRY_SWITCHES:
        os.environ.setdefault(switch, "1")
    folder = Path(model).expanduser()
    tokenizer, graph = _in_folder(folder) if folder.is_dir() else _from_hub(model)
    try:
        loaded = Embedder(tokenizer, graph)
        loaded.likeness("A first sentence.", "A second one.")
    except Exception as error:  # neither library has a base class for its errors
        raise LeaklineError(
            f"{model} is damaged or is not a sentence embedding model ({type(error).__name__}): "
            "download it again, or choose another with --semantic-model"
        ) from error
    return loaded


def _in_folder(folder: Path) -> tuple[Path, Path]:
    graphs = [path for path in (folder / _GRAPH, folder / "model.onnx") if path.is_file()]
    if not graphs or not (folder / _TOKENIZER).is_file():
        raise LeaklineError(
            f"{folder} is not a model folder: it needs {_TOKENIZER}, and model.onnx or {_GRAPH}"
        )
    return folder / _TOKENIZER, graphs[0]


def _from_hub(model: str) -> tuple[Path, Path]:
    """The hub is asked only for what its cache lacks."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    def fetch(name: str) -> Path:
        cached = try_to_load_from_cache(model, name)
        return Path(cached if isinstance(cached, str) else hf_hub_download(model, name))

    try:
        return fetch(_TOKENIZER), fetch(_GRAPH)
    except Exception as error:  # which errors the client raises depends on its version
        raise LeaklineError(
            f"{model} is no folder, and the model hub did not give its {_TOKENIZER} and {_GRAPH} "
            f"({type(error).__name__}): check the name and the connection, or pass a folder "
            "that holds them to --semantic-model"
        ) from error
