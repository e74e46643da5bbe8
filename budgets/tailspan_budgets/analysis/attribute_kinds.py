"""Attributes that must not be shown, and those that cannot describe a group of requests."""

import re

MAX_SHOWN_CHARACTERS = 200

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_PRIVATE_WORDS = frozenset(
    [
        "args",
        "arguments",
        "authorization",
        "body",
        "completion",
        "completions",
        "content",
        "cookie",
        "credentials",
        "document",
        "documents",
        "email",
        "header",
        "headers",
        "input",
        "instructions",
        "key",
        "message",
        "messages",
        "output",
        "parameters",
        "password",
        "prompt",
        "prompts",
        "query",
        "question",
        "answer",
        "secret",
        "statement",
        "text",
        "token",
        "url",
    ]
)
_HARMLESS_LAST_WORDS = frozenset(["count", "model", "ms", "size", "time", "tokens", "type", "version"])
_TIMING_WORDS = frozenset(
    ["duration", "elapsed", "latency", "ms", "ns", "seconds", "time", "timestamp", "ttft"]
)
_ID_WORDS = frozenset(["guid", "id", "ids", "uid", "uuid"])
_GROUP_WORDS = frozenset(
    [
        "account",
        "cluster",
        "customer",
        "deployment",
        "host",
        "instance",
        "model",
        "org",
        "organization",
        "project",
        "region",
        "tenant",
        "workspace",
        "zone",
    ]
)


def is_private(key: str) -> bool:
    """Whether the attribute may hold a prompt, an answer or a secret."""
    words = _words(key)
    if _PRIVATE_WORDS.isdisjoint(words) or "count" in words or "time" in words:
        return False
    return words[-1] not in _HARMLESS_LAST_WORDS


def can_segment(key: str) -> bool:
    """A timing or a count of tokens only restates that a request was slow, and an id marks no group."""
    words = _words(key)
    if is_private(key) or not _TIMING_WORDS.isdisjoint(words) or {"usage", "token"} & set(words):
        return False
    return _ID_WORDS.isdisjoint(words) or not _GROUP_WORDS.isdisjoint(words)


def _words(key: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(key)]
