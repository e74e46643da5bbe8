"""Reads a YAML file into a model, with errors that name the file and the line.

Every scalar stays text until its field says what it is, so `mode: off` and `owner: no` mean what they say.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from tailspan_core.errors import InputError, TooLargeError

MAX_BYTES = 1 << 20
MAX_DEPTH = 32
MAX_VALUES = 100_000  # with aliases expanded
CURLY_QUOTES = ("“", "‘")
_MAX_PROBLEMS_SHOWN = 10
_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^{}$]*))?\}")
_EXPECTED = {
    "model_type": "expected keys with values, such as `name: value`",
    "dict_type": "expected keys with values, such as `name: value`",
    "tuple_type": "expected a list, with `- ` before each item",
    "list_type": "expected a list, with `- ` before each item",
    "string_type": "expected text",
}
_SYNTAX_HINTS = {
    "\t": "The text there holds a tab: indent with spaces.",
    "\u00a0": "The text there holds a no-break space, as pasted text often does: type a plain one.",
    "```": "Remove the ``` lines, which are Markdown.",
    "${": "Put quotes around a value that holds ${...}.",
    ": *": "Put quotes around a value that starts with *.",
}

Model = TypeVar("Model", bound=BaseModel)


def load_yaml(path: Path, model: type[Model], environment: Mapping[str, str] | None = None) -> Model:
    """`${NAME}` is read from `environment`, if one is given. Relative paths start at the file's folder."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    return parse_yaml(content, model, str(path), environment, path.absolute().parent)


def parse_yaml(
    content: bytes,
    model: type[Model],
    source: str,
    environment: Mapping[str, str] | None = None,
    folder: Path = Path(),
) -> Model:
    root = _compose(content, source)
    values = None if root is None else _Values(source, environment).of(root, depth=0)
    try:
        return model.model_validate({} if values is None else values, context={"folder": folder})
    except ValidationError as error:
        details = error.errors()[:_MAX_PROBLEMS_SHOWN]
        lines = [f"{source}, line {_line(root, _path(detail))}: {describe(detail)}" for detail in details]
        raise InputError("\n".join(lines)) from None


def describe(detail: ErrorDetails) -> str:
    """One validation error in words. It never repeats the value, which may be a secret."""
    keys = [part for part in detail["loc"] if isinstance(part, str) and "[" not in part]
    if detail["type"] == "missing":
        return f"the key {keys[-1]!r} is missing" if keys else "a value is missing"
    message = _EXPECTED.get(detail["type"], detail["msg"].removeprefix("Value error, "))
    message = message.replace("Input should be", "expected").replace("String should", "it should")
    return f"{keys[-1]}: {message}" if keys and detail["type"] != "problem" else message


def _compose(content: bytes, source: str) -> yaml.Node | None:
    if len(content) > MAX_BYTES:
        raise TooLargeError(f"{source} is larger than the limit of {MAX_BYTES >> 20} MiB.")
    try:
        # Composing recurses in C, so the depth is measured first.
        depth = 0
        for event in yaml.parse(content, yaml.CSafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise TooLargeError(f"{source} is nested deeper than the limit of {MAX_DEPTH} levels.")
        documents: list[yaml.Node] = [n for n in yaml.compose_all(content, yaml.CSafeLoader) if n.value != ""]
    except yaml.MarkedYAMLError as error:
        raise InputError(_syntax_message(error, content, source)) from None
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise InputError(f"{source}, line {line}: {error.reason}. Save the file as UTF-8 text.") from None
    if len(documents) > 1:
        line = documents[1].start_mark.line + 1
        raise InputError(f"{source}, line {line}: a second YAML document starts here. Remove the `---`.")
    return documents[0] if documents else None


def _syntax_message(error: yaml.MarkedYAMLError, content: bytes, source: str) -> str:
    index = error.problem_mark.line if error.problem_mark else 0
    near = b"".join(content.splitlines()[max(index - 1, 0) : index + 1])
    message = f"{source}, line {index + 1}: not valid YAML ({error.problem}"
    if error.context and error.context_mark and error.context_mark.line != index:
        message += f" {error.context} that starts on line {error.context_mark.line + 1}"
    hints = [hint for sign, hint in _SYNTAX_HINTS.items() if sign.encode() in near]
    return " ".join([f"{message}).", *hints[:1]])


class _Values:
    """Turns nodes into dicts, lists and text. A key with no value is left out, so it takes its default."""

    def __init__(self, source: str, environment: Mapping[str, str] | None) -> None:
        self._source = source
        self._environment = environment
        self._count = 0

    def of(self, node: yaml.Node, depth: int) -> object:
        self._count += 1
        if self._count > MAX_VALUES or depth > MAX_DEPTH:
            limits = f"{MAX_VALUES:,} values or {MAX_DEPTH} levels"
            raise TooLargeError(f"{self._source} is past the limit of {limits}, with its aliases expanded.")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, depth)
        if isinstance(node, yaml.SequenceNode):
            return [self.of(item, depth + 1) for item in node.value]
        if node.tag.endswith(":null"):
            return None
        if not getattr(node, "style", None) and node.value.startswith(CURLY_QUOTES):
            raise self._error(node, "the value is in curly quotes, which YAML takes as text: type plain ones")
        if node.tag.endswith(":bool") and node.value.lower() in ("true", "false"):
            return node.value.lower()
        return self._text(node)

    def _mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, object]:
        own: dict[str, object] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(key, "a key must be plain text")
            if key.value in own:
                raise self._error(key, f"the key {key.value[:100]!r} is given twice")
            own[key.value] = self.of(value, depth + 1)
        bases = own.pop("<<", [])
        for base in bases if isinstance(bases, list) else [bases]:
            if not isinstance(base, dict):
                raise self._error(node, "`<<` takes an alias of a mapping, or a list of them")
            own = base | own
        return {key: value for key, value in own.items() if value is not None}

    def _text(self, node: yaml.Node) -> str | None:
        environment = self._environment
        if environment is None:
            return str(node.value)

        def look_up(match: re.Match[str]) -> str:
            value = environment.get(match[1]) or match[2]
            if value is None:
                raise self._error(node, f"the environment variable {match[1]} is not set, or is empty")
            return value

        text, variables = _VARIABLE.subn(look_up, node.value)
        return None if variables and not text else text

    def _error(self, node: yaml.Node, message: str) -> InputError:
        return InputError(f"{self._source}, line {node.start_mark.line + 1}: {message}")


def _path(detail: ErrorDetails) -> tuple[str | int, ...]:
    return (*detail["loc"], *detail.get("ctx", {}).get("path", ()))


def _line(root: yaml.Node | None, path: tuple[str | int, ...]) -> int:
    """The line of the deepest part of `path` that the file holds."""
    if root is None:
        return 1
    node, line = root, root.start_mark.line
    for part in path:
        if isinstance(node, yaml.SequenceNode) and isinstance(part, int) and part < len(node.value):
            node = node.value[part]
            line = node.start_mark.line
        elif isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if key.value.lower() == str(part).lower():
                    node, line = value, key.start_mark.line
    return line + 1
