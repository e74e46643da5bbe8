"""Answers about one person: kept as a template where the caller declares the values, or not at all."""

import re

import orjson

from tailspan_core import names
from tailspan_core.config.edge import PiiKind
from tailspan_gateway.edge import pii, prompts
from tailspan_gateway.protocols.protocol import Json
from tailspan_gateway.refusal import Refusal

_MAX_VALUES = 32
_MAX_VALUE_CHARACTERS = 256
_SHORTEST_USER_ID = 4
_KINDS: tuple[PiiKind, ...] = ("email", "phone", "card", "iban", "ssn")
_NAME = re.compile(r"\w{1,64}")
_WORD = re.compile(r"[^\W_]{2,}")
_NEEDS_ESCAPING = re.compile(r'["\\\x00-\x1f]')
_INTRODUCTION = re.compile(r"\b(?:(?i:name is|name's) (\w+)|(?i:I am|I'm|I’m|this is|call me) ([A-Z][a-z]+))")
# Signed, spoken or token by token: a value in these cannot be swapped for another.
_OPAQUE = re.compile(rb'"(?:signature|encrypted_content|transcript|logprob)":(?!null)')


class PersonalValues:
    """The values of the `X-Tailspan-Personal` header. In a template, each is `{{its name}}`."""

    def __init__(self, header: str) -> None:
        self._values = _parse(header)
        self.names = sorted(self._values)
        self._holes = {value: "{{" + name + "}}" for name, value in self._values.items()}
        either = "|".join(re.escape(value) for value in sorted(self._holes, key=len, reverse=True))
        self._pattern = re.compile(rf"(?<!\w)(?:{either})(?!\w)")

    @property
    def usable(self) -> bool:
        """Whether a template can tell the values apart, and take them wherever they stand."""
        distinct = len(self._holes) == len(self._values) > 0
        return distinct and all(value.strip() and not _NEEDS_ESCAPING.search(value) for value in self._holes)

    def template_of_request(self, body: Json) -> Json:
        template: Json = orjson.loads(orjson.dumps(body))
        self._make_holes(template)
        return template

    def template_of_reply(self, body: bytes) -> bytes | None:
        """Nothing if any part of a value would stay in it, as a first name does of a full one."""
        message = orjson.loads(body)
        plain = orjson.dumps(message)
        if _OPAQUE.search(plain) or any(hole.encode() in plain for hole in self._holes.values()):
            return None
        self._make_holes({"messages": message})
        template = orjson.dumps(message)
        rest = re.sub(r"\\[nrt]|\{\{\w+\}\}", " ", template.decode()).casefold()
        words, letters = set(_WORD.findall(rest)), _letters(rest)
        for value in map(str.casefold, self._holes):
            respelled = len(_letters(value)) > 3 or not value.isascii()
            if words.intersection(_WORD.findall(value)) or (respelled and _letters(value) in letters):
                return None
        return template

    def fill(self, template: bytes) -> bytes:
        values = {hole.encode(): value.encode() for value, hole in self._holes.items()}
        return re.sub(rb"\{\{\w+\}\}", lambda hole: values.get(hole[0], hole[0]), template)

    def _make_holes(self, body: Json) -> None:
        for holder, key in list(prompts.text_places(body)):
            holder[key] = self._pattern.sub(lambda value: self._holes[value[0]], holder[key])


def is_personalised(request: Json, question: str, answer: str, user: str) -> bool:
    """Whether the question holds personal data, or the answer repeats what was said about its user."""
    if pii.find(question, _KINDS):
        return True
    own_names = [told or hinted for told, hinted in _INTRODUCTION.findall(question)]
    own_names += [user] if len(user) >= _SHORTEST_USER_ID else []
    if any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", answer, re.IGNORECASE) for name in own_names[:8]):
        return True
    data = [answer[finding.start : finding.end] for finding in pii.find(answer, _KINDS)[:8]]
    turns = [turn for turn in prompts.conversation(request) if not prompts.is_system(turn)] if data else []
    return any(datum in text for text in prompts.texts(turns) for datum in data)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)


def _parse(header: str) -> dict[str, str]:
    try:
        values = None if "\N{REPLACEMENT CHARACTER}" in header else orjson.loads(header)
    except ValueError:
        values = None
    if (
        isinstance(values, dict)
        and len(values) <= _MAX_VALUES
        and all(_NAME.fullmatch(name) and name.isascii() for name in values)
        and all(
            type(value) in (str, int) and len(str(value)) <= _MAX_VALUE_CHARACTERS
            for value in values.values()
        )
    ):
        return {name: str(value) for name, value in values.items()}
    raise Refusal(
        400,
        "invalid_personal_values",
        f'{names.PERSONAL_HEADER} must be a JSON object such as {{"name": "Ada"}}, in UTF-8, with at most '
        f"{_MAX_VALUES} texts of {_MAX_VALUE_CHARACTERS} characters.",
    )
