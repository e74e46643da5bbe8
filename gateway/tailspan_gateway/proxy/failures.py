"""How an upstream's failure is told to the client, and whether another target is worth a try."""

from collections.abc import Mapping

import orjson

from tailspan_gateway.protocols.protocol import Json, mapping, string
from tailspan_gateway.refusal import Refusal, StageTimeout

# With these the request itself is at fault, and another target would say the same.
_CALLERS_FAULT = (400, 413, 415, 422)
_STATUS_OF_TYPE = {"invalid_request_error": 400, "rate_limit_error": 429, "overloaded_error": 529}


class UpstreamFailure(Refusal):
    @property
    def retryable(self) -> bool:
        return self.status not in _CALLERS_FAULT

    def shows_ill_health(self, *, after_output: bool) -> bool:
        """A 403 or 404 may be about this one request, and an answer that runs long may just be long."""
        if after_output and self.code in ("stage_timeout", "reply_timeout"):
            return False
        return self.retryable and self.status not in (403, 404)


def broken(upstream: str, code: str, what: str) -> UpstreamFailure:
    return UpstreamFailure(502, code, f"The upstream {upstream!r} {what}.")


def from_timeout(timeout: StageTimeout) -> UpstreamFailure:
    return UpstreamFailure(timeout.status, timeout.code, timeout.message, headers=timeout.headers)


def from_status(upstream: str, status: int, headers: Mapping[str, str], body: bytes) -> UpstreamFailure:
    """`body` is free of the upstream's key."""
    if status < 400:
        return broken(upstream, str(status), f"answered with status {status}")
    if status == 401:  # its body would quote part of the key
        message = (
            f"The upstream {upstream!r} refused the gateway's key. The operator should check its api_key."
        )
        return UpstreamFailure(status, "401", message)
    message = f"The upstream {upstream!r} answered with status {status}."
    return _with_body(UpstreamFailure(status, str(status), message, headers=headers), body)


def from_error_in_reply(upstream: str, body: bytes) -> UpstreamFailure:
    """For an error that came under status 200, as the body or as an event."""
    kind = string(mapping(parse_object(body).get("error")).get("type")) or ""
    message = f"The upstream {upstream!r} reported an error."
    return _with_body(UpstreamFailure(_STATUS_OF_TYPE.get(kind, 502), "upstream_error", message), body)


def parse_object(body: bytes) -> Json:
    """Empty unless it is a JSON object. Gemini may wrap one in an array."""
    try:
        value = orjson.loads(body)
    except orjson.JSONDecodeError:
        return {}
    if type(value) is dict:
        return value
    return mapping(value[0]) if isinstance(value, list) and value else {}


def _with_body(failure: UpstreamFailure, body: bytes) -> UpstreamFailure:
    parsed = parse_object(body)
    error = parsed.get("error") or mapping(parsed.get("response")).get("error") or parsed
    failure.message = string(error) or string(mapping(error).get("message")) or failure.message
    if body.lstrip().startswith(b"{") and parsed and (parsed.get("error") or failure.code.isdigit()):
        failure.body = body
    return failure
