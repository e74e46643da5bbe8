"""The base of every mapping in `tailspan.yaml` and `budgets.yaml`, and the field types that they share."""

import difflib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    SecretStr,
    ValidationInfo,
    model_validator,
)
from pydantic_core import PydanticCustomError


def problem(message: str, *path: str | int) -> PydanticCustomError:
    """An error for a validator to raise. `path` leads from its section to the key at fault."""
    return PydanticCustomError("problem", "{message}", {"path": path, "message": message})


def did_you_mean(word: str, known: Mapping[str, object] | list[str]) -> str:
    nearest = difflib.get_close_matches(word[:100], list(known), n=1, cutoff=0)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""


class Section(BaseModel):
    """Keys and fixed choices may be written in any letter case, with `-` for `_`."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        serialize_by_alias=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _with_known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        fields = {field.alias or name: field for name, field in cls.model_fields.items()}
        tidy: dict[str, Any] = {}
        for written, value in data.items():
            key = _plain(str(written))
            if key not in fields:
                raise problem(f"unknown key {str(written)[:100]!r}{did_you_mean(key, fields)}", written)
            if key in tidy:
                raise problem(f"the key {key!r} is given twice", written)
            choices = _choices(fields[key].annotation) if isinstance(value, str) else []
            tidy[key] = next((choice for choice in choices if _plain(choice) == _plain(value)), value)
        return tidy


def _plain(word: str) -> str:
    return word.strip().lower().replace("-", "_").replace(" ", "_")


def _choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return [choice for choice in get_args(annotation) if isinstance(choice, str)]
    return [choice for part in get_args(annotation) for choice in _choices(part)]


def parse_share(value: object) -> float:
    """`2%` or `0.02`."""
    text = str(value).strip()
    try:
        share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise ValueError(f"{text[:40]!r} is not a share: write it like 2% or 0.02")
    return share


def parse_percentile(value: object) -> float:
    """`99`, `p99`, `99%`, `99th` or `0.99`."""
    text = str(value).strip().lower()
    digits = text.removeprefix("p").removesuffix("%").removesuffix("th")
    try:
        number = float(digits)
    except ValueError:
        number = 0
    percentile = round(number * 100, 6) if number < 1 and digits == text else number
    if not 1 < percentile < 100:
        raise ValueError(
            f"{text[:40]!r} is not a percentile above 1 and below 100: write it like 99 or p99.9"
        )
    return percentile


def check_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise ValueError("expected a URL that starts with http:// or https://")
    return url


def _check_secret_url(url: SecretStr) -> SecretStr:
    check_url(url.get_secret_value())
    return url


def _from_files_folder(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    if "\0" in str(path):
        raise ValueError("a path cannot hold a NUL character")
    try:
        return folder / path.expanduser()
    except RuntimeError:
        raise ValueError("the path starts with ~ but names no user's home") from None


Share = Annotated[float, BeforeValidator(parse_share)]
Percentile = Annotated[
    float,
    BeforeValidator(parse_percentile),
    PlainSerializer(lambda value: int(value) if value == int(value) else value, return_type=int | float),
]
Url = Annotated[str, AfterValidator(check_url), AfterValidator(lambda url: url.rstrip("/"))]
SecretUrl = Annotated[SecretStr, AfterValidator(_check_secret_url)]
LocalPath = Annotated[Path, AfterValidator(_from_files_folder)]
