"""OpenAI's embeddings."""

import re

from tailspan_gateway.protocols.protocol import Json, Protocol, Summary, count, mapping, string

_VECTORS = re.compile(rb'"data"\s*:\s*\[')
_LARGE_BYTES = 100_000


class Embeddings(Protocol):
    name = "embeddings"
    path = "/embeddings"
    operation = "embeddings"
    turns_key = "input"

    def worth_parsing(self, reply: bytes) -> bytes:
        """A large batch goes without its vectors: parsing millions of numbers would hold up every stream."""
        start = _VECTORS.search(reply, 0, _LARGE_BYTES) if len(reply) > _LARGE_BYTES else None
        return reply[: start.end()] + b"{}" + reply[reply.rfind(b"]") :] if start else reply

    def answer_text(self, message: Json) -> str:
        return ""

    def summarize(self, message: Json) -> Summary:
        tokens = count(mapping(message.get("usage")).get("prompt_tokens"))
        return Summary(model=string(message.get("model")), input_tokens=tokens)

    def is_complete(self, message: Json) -> bool:
        return bool(message.get("data"))
