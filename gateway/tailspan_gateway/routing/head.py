"""A linear softmax head on the encoder's vectors, and its file."""

from pathlib import Path
from typing import Final, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, FiniteFloat, ValidationError, model_validator

from tailspan_core.errors import InputError
from tailspan_gateway.routing.encoder import Encoder, Vector

BUILT_IN: Final = Path(__file__).with_name("heads")
FORMAT: Final = "tailspan-classifier-head"
VERSION: Final = 1
_MAX_FILE_BYTES = 64 * 2**20


class Prediction(NamedTuple):
    label: str
    confidence: float


class _Stamp(BaseModel):
    format: Literal["tailspan-classifier-head"]
    version: int


class HeadFile(_Stamp):
    """The weights already hold the temperature that calibrates them."""

    encoder: str
    encoder_sha256: str
    labels: list[str]
    bias: list[FiniteFloat]
    weights: list[list[FiniteFloat]]

    @model_validator(mode="after")
    def _has_a_row_for_each_label(self) -> Self:
        if not 1 < len(self.labels) == len(self.bias) == len(self.weights):
            raise ValueError("labels, bias and weights differ in length")
        return self


class Head:
    def __init__(self, file: HeadFile) -> None:
        self.file = file
        self.labels = file.labels
        self._weights = np.array(file.weights, dtype=np.float64).T
        self._bias = np.array(file.bias, dtype=np.float64)

    def probabilities(self, vectors: Vector) -> NDArray[np.float64]:
        return softmax(vectors @ self._weights + self._bias)

    def predict(self, vector: Vector) -> Prediction:
        probabilities = self.probabilities(vector)
        best = int(probabilities.argmax())
        return Prediction(self.labels[best], float(probabilities[best]))


def softmax(logits: NDArray[np.float64]) -> NDArray[np.float64]:
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    shares: NDArray[np.float64] = powers / powers.sum(axis=-1, keepdims=True)
    return shares


def load_head(path: Path, encoder: Encoder) -> Head:
    """Refuses a head that was trained on another encoder, whose vectors mean something else."""
    try:
        with path.open("rb") as stream:
            content = stream.read(_MAX_FILE_BYTES)
        if (version := _Stamp.model_validate_json(content).version) > VERSION:
            raise InputError(
                f"{path} is a head of version {version}, from a newer Tailspan: upgrade to read it."
            )
        file = HeadFile.model_validate_json(content)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except ValidationError:
        raise InputError(
            f"{path} is not a whole head file. Make one with `tailspan classifier train`."
        ) from None
    if file.encoder_sha256 != encoder.sha256 or {len(row) for row in file.weights} != {encoder.dimensions}:
        raise InputError(
            f"{path} was trained on the encoder {file.encoder}, not on {encoder.name}. "
            "Train a head on this encoder with `tailspan classifier train`."
        )
    return Head(file)
