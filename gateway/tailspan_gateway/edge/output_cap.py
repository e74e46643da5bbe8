"""A ceiling on the length of an answer."""

from tailspan_core.config.gateway import ProtocolName
from tailspan_gateway.protocols.protocol import Json, count, mapping

_FIELDS: dict[ProtocolName, tuple[str, ...]] = {
    "chat": ("max_completion_tokens", "max_tokens"),
    "responses": ("max_output_tokens",),
    "messages": ("max_tokens",),
}
_MIN_THINKING_TOKENS = 1024


def cap_output(body: Json, protocol: ProtocolName, cap: int) -> bool:
    """Lowers the limit that the client set, in the field that it used, or adds one. Says whether it did."""
    known = _FIELDS.get(protocol, ())
    given = [name for name in known if body.get(name) is not None] or known[:1]
    # Some servers read zero and negative numbers as no limit.
    over = [name for name in given if not 0 < (count(body.get(name)) or 0) <= cap]
    body.update(dict.fromkeys(over, cap))
    # Messages refuses a thinking budget that is not below the limit.
    if over and (count(mapping(body.get("thinking")).get("budget_tokens")) or 0) >= cap:
        body["thinking"]["budget_tokens"] = cap - 1
        if cap <= _MIN_THINKING_TOKENS:
            body["thinking"] = {"type": "disabled"}
    return bool(over)
