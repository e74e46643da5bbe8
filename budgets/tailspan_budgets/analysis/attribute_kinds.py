"""Attributes that must not be shown, and those that cannot describe a group of requests."""

import re

MAX_SHOWN_CHARACTERS = 200

# Each is matched against a key's words, in lower case with a space between them.
_PRIVATE = re.compile(
    r"\b(answer|args|arguments|authorization|body|completions?|content|cookie|credentials?|documents?|email"
    r"|headers?|input|instructions|key|llm request|llm response|messages?|output|parameters|password|prompts?"
    r"|query|question|secret|statement|text|token|url|ai values?|call result|http target|response object"
    r"|tool calls|tool response)\b"
)
_HARMLESS = re.compile(r"\b(count|time)\b|\b(model|ms|size|tokens|type|version)$")
_MEASURE = re.compile(r"\b(duration|elapsed|latency|ms|ns|seconds|time|timestamp|token|ttft|usage)\b")
_ID = re.compile(r"\b(guid|ids?|uu?id)\b")
_GROUP = re.compile(
    r"\b(account|cluster|customer|deployment|host|instance|model|org|organization|project|region|tenant"
    r"|workspace|zone)\b"
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def is_private(key: str) -> bool:
    """Whether the attribute may hold a prompt, an answer or a secret."""
    words = _words(key)
    return bool(_PRIVATE.search(words)) and not _HARMLESS.search(words)


def can_segment(key: str) -> bool:
    """A timing or a count of tokens only restates that a request was slow, and an id marks no group."""
    words = _words(key)
    is_id = _ID.search(words) and not _GROUP.search(words)
    return not (is_id or _MEASURE.search(words) or is_private(key))


def _words(key: str) -> str:
    return " ".join(_WORD.findall(key)).lower()
