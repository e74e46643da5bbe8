"""What every protocol provides to the rest of the gateway."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, ClassVar

import orjson

from tailspan_core.config.gateway import ProtocolName
from tailspan_gateway.protocols import sse
from tailspan_gateway.refusal import Refusal

Json = dict[str, Any]

_ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
}


@dataclass(frozen=True, slots=True)
class Reply:
    """A complete answer in its protocol's JSON form, whether or not it was streamed."""

    body: bytes
    duration_s: float  # how long the upstream took

    def message(self) -> Json:
        message: Json = orjson.loads(self.body)
        return message


class Signal(IntEnum):
    """What one event of a stream means."""

    HIDDEN = 0  # not for the client
    NOTHING = 1
    ERROR = 2
    OUTPUT = 3
    TEXT = 4  # output that the user sees


@dataclass(slots=True)
class Summary:
    """What a reply says about itself."""

    model: str | None = None
    finish_reasons: tuple[str, ...] = ()
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    queue_s: float | None = None
    prefill_s: float | None = None


class StreamReader(ABC):
    """Follows one streamed reply."""

    def __init__(self, request: Json) -> None:
        self.ended = False  # the protocol's last event has come
        self.finished = False  # the answer is whole, even if the connection breaks now

    def is_only_text(self, chunk: bytes) -> bool:
        """Whether these bytes are surely one whole event that adds text and says nothing else."""
        return False

    @abstractmethod
    def read(self, payload: Json) -> Signal: ...

    @abstractmethod
    def outline(self) -> Json:
        """The reply so far in its JSON form. It may lack the content, but not what `summarize` reads."""


class Protocol(ABC):
    name: ClassVar[ProtocolName]
    path: ClassVar[str]  # below /v1
    operation: ClassVar[str] = "chat"
    turns_key: ClassVar[str] = "messages"
    forwarded_headers: ClassVar[tuple[str, ...]] = ("openai-beta",)

    @abstractmethod
    def answer_text(self, message: Json) -> str:
        """What the user sees of a reply."""

    @abstractmethod
    def summarize(self, message: Json) -> Summary: ...

    @abstractmethod
    def is_complete(self, message: Json) -> bool:
        """Whether the reply may be kept and served again."""

    def last_user_text(self, body: Json) -> str | None:
        """The text of the last turn that the user wrote. Tool results are not the user's."""
        turns = body.get(self.turns_key)
        if isinstance(turns, str):
            return turns
        for turn in reversed(objects(turns)):
            if turn.get("role") == "user" and (text := text_of(turn.get("content"))):
                return text
        return None

    def worth_parsing(self, reply: bytes) -> bytes:
        """The part of a JSON reply that the gateway needs to read."""
        return reply

    def is_pinned(self, body: Json) -> bool:
        """Whether the request leans on state that one provider holds: no cache, hedge or fallback."""
        return False

    def error_body(self, refusal: Refusal) -> Json:
        kind = error_type(refusal.status, otherwise="server_error")
        return {"error": {"message": refusal.message, "type": kind, "param": None, "code": refusal.code}}


class Conversation(Protocol):
    """A protocol whose replies can be streamed."""

    @abstractmethod
    def reader(self, request: Json) -> StreamReader: ...

    @abstractmethod
    def assemble(self, payloads: list[Json]) -> Json | None:
        """The JSON form of a whole stream, or None if it holds something that would be lost."""

    @abstractmethod
    def replay(self, message: Json, request: Json) -> bytes:
        """The stream that `assemble` turns into `message`."""

    @abstractmethod
    def add_caveat(self, message: Json, caveat: str) -> None:
        """Puts `caveat` in front of the reply's text."""

    @abstractmethod
    def caveat_adder(self, caveat: str) -> Callable[[Json], bool]:
        """The same for a stream: a function to call on each event, which says whether it changed it."""

    @abstractmethod
    def wants_json(self, body: Json) -> bool:
        """Whether the text is for a parser, which a caveat would break."""

    def error_event(self, refusal: Refusal) -> bytes:
        return sse.encode(self.error_body(refusal))


def error_type(status: int, otherwise: str) -> str:
    return _ERROR_TYPES.get(status, "invalid_request_error" if status < 500 else otherwise)


# Bodies come from clients and upstreams, so any field may hold any type. These read one safely.


def objects(value: object) -> list[Json]:
    return [item for item in value if type(item) is dict] if type(value) is list else []


def mapping(value: object) -> Json:
    return value if type(value) is dict else {}


def string(value: object) -> str | None:
    return value if type(value) is str and value else None


def count(value: object) -> int | None:
    return value if type(value) is int and 0 <= value < 2**53 else None


def seconds(milliseconds: object) -> float | None:
    return milliseconds / 1000 if isinstance(milliseconds, int | float) and milliseconds >= 0 else None


def text_of(content: object) -> str:
    """The text of a `content` field: a string, or a list of parts."""
    if isinstance(content, str):
        return content
    return "\n".join(text for part in objects(content) if (text := string(part.get("text"))))
