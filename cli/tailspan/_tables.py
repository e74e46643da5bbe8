"""Columns of text from a user's CSV, however a spreadsheet saved it."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from bs4.dammit import UnicodeDammit

from tailspan_core.errors import InputError, TooLargeError

QUERY_TITLES = ("query", "question", "prompt", "utterance")
MAX_FILE_BYTES = 256 * 2**20
_MAX_CELL_CHARACTERS = 2**20
_SEPARATORS = ",;\t|"
_ROWS_BEFORE_HEADER = 20


@dataclass(frozen=True)
class Column:
    """Found by the `name` that the user gave with `flag`, or else by `default` or one of `aliases`."""

    default: str
    flag: str
    name: str | None = None
    aliases: tuple[str, ...] = ()

    @property
    def titles(self) -> tuple[str, ...]:
        return (self.name,) if self.name else (self.default, *self.aliases)


def read_columns(path: Path, columns: Sequence[Column]) -> list[tuple[str, ...]]:
    """One tuple for each row under the header, without blanks around its cells. Empty rows are skipped."""
    text = read_text(path)
    csv.field_size_limit(_MAX_CELL_CHARACTERS)
    separator, header_line, header = _find_header(path, text, columns)
    places = [_place(path, header_line, header, column) for column in columns]
    table = []
    for line, cells in _rows(path, text, separator, after_line=header_line):
        if cells == header:
            continue
        if len(cells) > len(header):
            raise InputError(
                f"{path}:{line}: this row has {len(cells)} cells but the header has {len(header)}: "
                f"put double quotes around a cell that holds {separator!r}"
            )
        cells.extend([""] * (len(header) - len(cells)))
        for place in places:
            if not cells[place]:
                raise InputError(f"{path}:{line}: {header[place]!r} is empty: fill it in or remove the row")
        table.append(tuple(cells[place] for place in places))
    if not table:
        raise InputError(f"{path}: there are no rows under the header")
    return table


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise TooLargeError(f"{path}: is larger than {MAX_FILE_BYTES // 2**20} MiB: use a sample of it")
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text:
        raise InputError(f"{path}: is not a text file: save it as CSV, in UTF-8")
    return text


def _rows(
    path: Path, text: str, separator: str, *, after_line: int = 0, strict: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """Each row that holds anything, with the line where it starts."""
    lines = islice(io.StringIO(text, newline=None), after_line, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = after_line + 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield line, cells
            line = after_line + reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise InputError(
                f"{path}:{line}: this row is not valid CSV ({error}): close its quotes, "
                'and write a quote inside a quoted cell as ""'
            ) from None


def _find_header(path: Path, text: str, columns: Sequence[Column]) -> tuple[str, int, list[str]]:
    """The first row that names the most wanted columns, under whichever separator shows them."""
    start = text[:_MAX_CELL_CHARACTERS]
    candidates = [
        (separator, line, cells)
        for separator in _SEPARATORS
        for line, cells in islice(_rows(path, start, separator, strict=False), _ROWS_BEFORE_HEADER)
    ]
    if not candidates:
        raise InputError(f"{path}: is empty: it needs a header row, such as {_example(columns)}")

    def likeness(candidate: tuple[str, int, list[str]]) -> tuple[int, int, int]:
        _, line, cells = candidate
        return sum(bool(_matches(cells, column)) for column in columns), -line, len(cells)

    return max(candidates, key=likeness)


def _place(path: Path, line: int, header: list[str], column: Column) -> int:
    places = _matches(header, column)
    if len(places) > 1:
        raise InputError(f"{path}:{line}: {len(places)} columns are called {header[places[0]]!r}: rename one")
    if not places:
        found = ", ".join(repr(title[:40]) for title in header[:12])
        raise InputError(
            f"{path}:{line}: there is no column {column.titles[0]!r} among {found}: "
            f"add it to the header row, or name another with {column.flag}"
        )
    return places[0]


def _matches(header: list[str], column: Column) -> list[int]:
    found = [plain(title) for title in header]
    for title in map(plain, column.titles):
        if title in found:
            return [place for place, other in enumerate(found) if other == title]
    return []


def plain(title: str) -> str:
    """Without what people vary when they type a name: letter case, width, separators and a full stop."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", title)).removesuffix(".").casefold()


def _example(columns: Sequence[Column]) -> str:
    return ",".join(column.titles[0] for column in columns)
