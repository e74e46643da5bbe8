"""The sentence encoder: an ONNX model and its tokenizer, from the model hub or a folder."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from tailspan_core.config.encoder import DEFAULT_MODEL, EncoderConfig
from tailspan_core.errors import UnavailableError

Vector = NDArray[np.float32]

_DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_DEFAULT_SHA256 = "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"
_TOKENIZER_FILE = "tokenizer.json"
_CHARACTERS_A_TOKEN = 16  # generous: it only bounds the tokenizer's work on a huge prompt


@dataclass(frozen=True, slots=True)
class Embedding:
    """`vector` has length one. It is `whole` when the model read all of the text."""

    vector: Vector
    whole: bool


class Encoder:
    """Blocking and thread-safe."""

    def __init__(self, model_path: Path, tokenizer_path: Path, *, name: str, sha256: str, max_tokens: int):
        self.name = name
        self.sha256 = sha256
        self._max_tokens = max_tokens
        self._tokenizer = Tokenizer.from_file(str(tokenizer_path)).compile()
        self._unknown_id = self._tokenizer.token_to_id("[UNK]")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(model_path, options, providers=["CPUExecutionProvider"])
        self._input_names = [node.name for node in self._session.get_inputs()]
        self.dimensions = len(self.embed("Warm the model up.").vector)

    def embed(self, text: str) -> Embedding:
        """One text at a time and unpadded: padding is slower, and changes an INT8 model's vectors."""
        head = text[: self._max_tokens * _CHARACTERS_A_TOKEN]
        ids = self._tokenizer.encode(head, padding=None, truncation=None).ids
        whole = len(head) == len(text) and len(ids) <= self._max_tokens and self._unknown_id not in ids
        if len(ids) > self._max_tokens:
            ids = [*ids[: self._max_tokens - 1], ids[-1]]
        tokens = np.array([ids], dtype=np.int64)
        inputs = {
            "input_ids": tokens,
            "attention_mask": np.ones_like(tokens),
            "token_type_ids": np.zeros_like(tokens),
        }
        states = self._session.run(None, {name: inputs[name] for name in self._input_names})[0]
        pooled = states[0].sum(axis=0)
        vector: Vector = pooled / np.linalg.norm(pooled)
        vector.flags.writeable = False
        return Embedding(vector, whole)


def load_encoder(config: EncoderConfig) -> Encoder:
    """The warmed encoder. Raises `UnavailableError` when it cannot be had or fails its checksum."""
    is_default = config.model == DEFAULT_MODEL and config.folder is None
    revision = config.revision or (_DEFAULT_REVISION if is_default else "main")
    is_pinned = is_default and revision == _DEFAULT_REVISION and config.file == EncoderConfig().file
    expected = config.sha256 or (_DEFAULT_SHA256 if is_pinned else None)
    source = str(config.folder or config.model)
    try:
        model_path, tokenizer_path = (
            _find(config, revision, name) for name in (config.file, _TOKENIZER_FILE)
        )
        with model_path.open("rb") as model_file:
            sha256 = hashlib.file_digest(model_file, "sha256").hexdigest()
        if expected is None or sha256 == expected.lower():
            name = Path(source).name if config.folder else f"{config.model}@{revision}"
            return Encoder(model_path, tokenizer_path, name=name, sha256=sha256, max_tokens=config.max_tokens)
    except Exception as error:  # the hub, onnxruntime and tokenizers share no narrower class
        raise UnavailableError(
            f"The encoder {source} cannot be loaded ({type(error).__name__}). Allow access to the model hub, "
            f"or set gateway.encoder.folder to a folder with {config.file} and {_TOKENIZER_FILE}."
        ) from error
    raise UnavailableError(
        f"{config.file} of the encoder {source} has the checksum {sha256}, not {expected}. "
        "Download it again, or correct gateway.encoder.sha256."
    )


def _find(config: EncoderConfig, revision: str, name: str) -> Path:
    if config.folder is not None:
        return Path(config.folder) / name
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(config.model, name, revision=revision))
