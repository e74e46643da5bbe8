"""A budget's selectors as SQL over `span_times`. Whatever a user wrote is bound, never spliced in."""

import re
from collections.abc import Sequence

from tailspan_core import dimensions, names
from tailspan_core.budget import Interaction, Selector
from tailspan_core.conventions import answer_selector


class Bindings(dict[str, str]):
    """The parameters of one query."""

    def text(self, value: str) -> str:
        name = next((name for name, bound in self.items() if bound == value), f"text{len(self)}")
        self[name] = value
        return f"{{{name}:String}}"


def selects(selector: Selector, bindings: Bindings) -> str:
    conditions = [
        _matches_any("ServiceName", selector.service, bindings),
        _matches_any("SpanName", selector.span, bindings),
    ]
    for key, value in selector.attributes.items():
        conditions.append(f"{attribute(key, bindings)} = {bindings.text(value)}")
        if not value:
            bound = bindings.text(key)
            conditions.append(
                f"(mapContains(SpanAttributes, {bound}) OR mapContains(ResourceAttributes, {bound}))"
            )
    return f"({' AND '.join(filter(None, conditions)) or 'true'})"


def selects_answer(interaction: Interaction, bindings: Bindings) -> str:
    return selects(answer_selector(interaction) or Selector(), bindings)


def attribute(key: str, bindings: Bindings) -> str:
    """The span's own value, or else its resource's, or else the empty text."""
    if key == names.INTERACTION:
        return "Interaction"
    bound = bindings.text(key)
    return f"if(mapContains(SpanAttributes, {bound}), SpanAttributes[{bound}], ResourceAttributes[{bound}])"


def dimension_keys(dimension: str) -> Sequence[str]:
    return (
        dimensions.PROMPT_TOKEN_KEYS if dimension == dimensions.PROMPT_SIZE else dimensions.keys_of(dimension)
    )


def dimension_value(dimension: str, bindings: Bindings) -> str:
    """What `dimensions.value_of` gives for one span."""
    values = ", ".join(f"nullIf({attribute(key, bindings)}, '')" for key in dimension_keys(dimension))
    text = f"CAST(coalesce({values}, ''), 'String')"
    if dimension != dimensions.PROMPT_SIZE:
        return text
    bounds, labels = zip(*dimensions.PROMPT_SIZE_BUCKETS, strict=True)
    bucket = f"indexOf({[0, *bounds]}, roundDown(toFloat64OrZero({text}), {[0, *bounds]}))"
    return f"if(toFloat64OrNull({text}) IS NULL, '', {[*labels, dimensions.LARGEST_PROMPT_SIZE]}[{bucket}])"


def has_dimension(dimension: str, bindings: Bindings) -> str:
    """Reads the attributes' keys only."""
    keys = f"[{', '.join(map(bindings.text, dimension_keys(dimension)))}]"
    return f"(hasAny(SpanAttributes.keys, {keys}) OR hasAny(ResourceAttributes.keys, {keys}))"


def _matches_any(column: str, patterns: Sequence[str], bindings: Bindings) -> str:
    tests = [
        f"{column} LIKE {bindings.text(_like(pattern))}"
        if "*" in pattern
        else f"{column} = {bindings.text(pattern)}"
        for pattern in patterns
    ]
    return f"({' OR '.join(tests)})" if tests else ""


def _like(pattern: str) -> str:
    return re.sub(r"[\\%_]", r"\\\g<0>", pattern).replace("*", "%")
