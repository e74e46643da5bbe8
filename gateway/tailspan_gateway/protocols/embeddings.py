"""OpenAI's embeddings."""

from tailspan_gateway.protocols.protocol import Json, Protocol, Summary, count, mapping, string


class Embeddings(Protocol):
    name = "embeddings"
    path = "/embeddings"
    operation = "embeddings"
    turns_key = "input"

    def answer_text(self, message: Json) -> str:
        return ""

    def summarize(self, message: Json) -> Summary:
        tokens = count(mapping(message.get("usage")).get("prompt_tokens"))
        return Summary(model=string(message.get("model")), input_tokens=tokens)

    def is_complete(self, message: Json) -> bool:
        return bool(message.get("data"))
