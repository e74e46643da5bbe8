import contextlib
import csv
import io

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tailspan._tables import Column, read_columns
from tailspan_core.errors import InputError

COLUMNS = [Column("text", "--text-column"), Column("label", "--label-column", aliases=("category",))]
ROWS = [("Où est ma carte, s’il vous plaît?", "card"), ('Two\nlines; "quoted"', "other")]
CLEAN = 'text,label\n"Où est ma carte, s’il vous plaît?",card\n"Two\nlines; ""quoted""",other\n'


def written(rows, separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    return text.getvalue()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "queries.csv"

    def read(content, columns=COLUMNS):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_columns(path, columns)

    return read


SAVED = {
    **{encoding: CLEAN.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")},
    **{repr(separator): written([("text", "label"), *ROWS], separator) for separator in ";\t|"},
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "a title above": "Text and label export, March\n\n" + CLEAN,
    "Excel's hint": "sep=,\n" + CLEAN,
    "empty rows": CLEAN.replace("card\n", "card\n,\n\n") + ",,\n",
    "a repeated header": CLEAN.replace("card\n", "card\ntext,label\n"),
    "other spellings": CLEAN.replace("text,label", " TEXT , Category ,"),
    "other columns": written([("", "label", "id", "text"), *((7, b, 8, a) for a, b in ROWS)], ","),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_gives_the_same_rows_however_it_was_saved(read, name):
    assert read(SAVED[name]) == ROWS


def test_a_flag_names_another_column(read):
    assert read("Ask Me,text\nA,B\n", [Column("text", "--text-column", "ask_me")]) == [("A",)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("text,label\n", "no rows"),
        ("text,kind\nA,b\n", r":1: there is no column 'label' among 'text', 'kind'.*--label-column"),
        ("text,label,Label\nA,b,c\n", "2 columns are called"),
        ("text,label\nA,b\nHi, there,c\n", r":3: this row has 3 cells"),
        ("text,label\nA,b\n\nB\n", r":4: 'label' is empty"),
        ('text,label\n"Open,b\nB,c\n', r":2: this row is not valid CSV"),
        (b"PK\x03\x04\x14\x00\x00\x00\x08\x00\x81\x8d", "not a text file"),
    ],
)
def test_an_unclear_file_gets_a_message_with_the_line(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


CELLS = st.text('ab ,;"\t|\né漢', min_size=1).map(str.strip).filter(bool)


@example([(";", ";"), (";", ";é漢")], ",")
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_whatever_a_csv_writer_wrote_is_read_back(read, rows, separator):
    assert read(written([("text", "label"), *rows], separator)) == rows


@given(st.binary(max_size=60))
def test_any_bytes_give_rows_or_a_message(read, noise):
    with contextlib.suppress(InputError):
        assert all(len(row) == 2 and all(row) for row in read(b"text,label\n" + noise))
