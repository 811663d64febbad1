"""Small ONNX text models, loaded from a folder or from the Hugging Face hub."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer, Truncation

from ..core.errors import Unavailable

# Official builds of onnxruntime otherwise report their use to Microsoft. The variable is read on import.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
# No token is longer than this on average, so the rest of a long text need not be looked at.
_CHARS_PER_TOKEN = 12


class TextModel:
    """A model with its tokenizer. It is safe to share between threads, and each call uses one core."""

    def __init__(self, name: str) -> None:
        """Load `name`, a folder or a repository on the hub. The first download may take a while."""
        self.name = name
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        weights, tokenizer = _find(name, _WEIGHTS), _find(name, (_TOKENIZER,))
        try:
            self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
            self._tokenizer = Tokenizer.from_file(tokenizer).compile()
        except Exception as error:  # Neither library has a base class for its errors.
            raise Unavailable(f"The model {name} cannot be loaded: {error}") from error
        self._inputs = [wanted.name for wanted in self._session.get_inputs()]

    def run(self, texts: list[str], tokens: int) -> np.ndarray:
        """Return the model's first output for one text, or one pair of texts, cut to `tokens` tokens."""
        cut = [text[: tokens * _CHARS_PER_TOKEN].encode(errors="replace").decode() for text in texts]
        encoded = self._tokenizer.encode(cut if cut[1:] else cut[0], padding=None, truncation=Truncation(tokens))
        given = {"input_ids": encoded.ids, "attention_mask": encoded.attention_mask, "token_type_ids": encoded.type_ids}
        outputs = self._session.run(None, {name: np.array([given[name]], np.int64) for name in self._inputs})
        return np.asarray(outputs[0])[0]


class Embedder(TextModel):
    def embed(self, text: str, tokens: int = 256) -> np.ndarray:
        """Return a float32 unit vector. Texts are not batched: a quantized model would let one affect another."""
        vector = self.run([text], tokens).mean(axis=0)
        return vector / (np.linalg.norm(vector) or 1)


def _find(name: str, choices: tuple[str, ...]) -> str:
    folder = Path(name).expanduser()
    if folder.is_absolute():
        found = next((str(folder / file) for file in choices if (folder / file).is_file()), None)
    else:
        found = _from_hub(name, choices)
    if found is None:
        raise Unavailable(f"The model {name} cannot be had: no {choices[0]} was found for it.")
    return found


def _from_hub(name: str, choices: tuple[str, ...]) -> str | None:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError

    try:
        for file in choices:
            if isinstance(cached := try_to_load_from_cache(name, file), str):
                return cached if _is_intact(Path(cached)) else hf_hub_download(name, file, force_download=True)
        for file in choices:
            try:
                return hf_hub_download(name, file)
            except EntryNotFoundError:
                continue
    except (OSError, ValueError) as error:
        raise Unavailable(f"The model {name} cannot be had: {str(error).splitlines()[0]}") from error
    return None


def _is_intact(cached: Path) -> bool:
    """Return whether a file matches the hash that the hub's cache names it by. Damaged weights may well load."""
    name = cached.resolve().name
    if not name.isalnum() or len(name) not in (40, 64):
        return True
    digest = hashlib.sha256() if len(name) == 64 else hashlib.sha1(b"blob %d\0" % cached.stat().st_size)
    with cached.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest() == name
