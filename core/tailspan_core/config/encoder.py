"""`gateway.encoder`: the sentence encoder that the cache and the classifier share."""

from pydantic import Field

from tailspan_core.sections import LocalPath, Section

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


class EncoderConfig(Section):
    model: str = DEFAULT_MODEL
    revision: str | None = None
    folder: LocalPath | None = None
    file: str = "onnx/model_quantized.onnx"
    sha256: str | None = Field(default=None, pattern=r"^[0-9a-fA-F]{64}$")
    max_tokens: int = Field(default=128, ge=8, le=512)
    threads: int = Field(default=1, ge=1, le=64)
    max_waiting: int = Field(default=16, ge=1)
    remembered: int = Field(default=4096, ge=1)
