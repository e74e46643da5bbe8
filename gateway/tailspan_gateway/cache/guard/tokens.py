"""A text as lower-case words, with contractions opened and numbers in one spelling."""

import re
import unicodedata
from typing import NamedTuple

from tailspan_gateway.cache.guard import grammar
from tailspan_gateway.cache.guard.vocabulary import NUMBERS

_PLAIN_MARKS = str.maketrans("‘’´“”„«»", '\'\'\'"""""')
_QUOTED = re.compile(r""""([^"]+)"|`+([^`]+)`+|(?<!\w)'(\S(?:[^']*\S)?)'(?!\w)""")
_TOKEN = re.compile(
    r"""
      (?<![\w)]) (?: [-+]?\.?\d | --?[^\W\d] | [./~]\w ) \w* (?: [.,:/-]\d\w* )*   # -5, 1,000.50, 3/4, --force, .env
    | \w*\d\w* (?: [-./:@]\w+ )* | [^\W\d]+ -\d\w* (?: -\w+ )*                      # A320, INV-2041
    | \w+ (?: [./:@]+ [a-z\d]\w* )+                                                 # a.txt, me@example.com
    | [^\W\d]+ (?: '[^\W\d]+ )?
    | (?<=\d\ ) - | (?<=\d) ! | \S
    """,
    re.VERBOSE,
)
_THOUSANDS = re.compile(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?")
_WITH_UNIT = re.compile(r"([-+]?\d+(?:[.:]\d+)?)-?(am|pm|kg|km|cm|mm|ml|mg|lbs?|oz|ft|[kmgt]b|(?<=-)[a-z]+)")
_ORDINAL = re.compile(r"(\d+)(?:st|nd|rd|th)")
_MERIDIEM = re.compile(r"(?<=\d)(?::00)? ?([ap])\.?m\b\.?", re.IGNORECASE)
_DOTTED = re.compile(r"\b(?:[A-Z]\.){2,}")
_FORM_WORDS = (
    grammar.DETERMINERS | grammar.AUXILIARIES | grammar.FILLERS | grammar.PRONOUNS | set(grammar.ROLES)
)
_SPECIAL_NAMES = {"US": "usa", "AM": "a.m"}


class Tokens(NamedTuple):
    words: list[str]
    names: frozenset[str]  # the words that have a capital without starting a sentence
    cased: frozenset[str]  # as written, the words in which case may count: MB and Mb
    quotes: tuple[str, ...]


def tokenize(text: str) -> Tokens:
    text = unicodedata.normalize("NFC", text).translate(_PLAIN_MARKS)
    quotes = tuple(sorted("".join(groups) for groups in _QUOTED.findall(text)))
    text = _MERIDIEM.sub(lambda time: " a.m" if time[1] in "aA" else " pm", text)
    written = _TOKEN.findall(_DOTTED.sub(lambda letters: letters[0].replace(".", ""), text))
    shouting = not any(token.islower() for token in written) and len(written) > 3
    words: list[str] = []
    names, cased = set(), set()
    previous = "."
    for token in written:
        parts = _spelled_out(token.lower(), previous)
        is_name = token[0].isupper() and previous not in '.!?:"' and parts[0] != "i"
        if not shouting and token.isalpha() and not token[1:].islower() and len(token) > 1:
            is_name = True
            cased.add(token)
        if is_name and not shouting and token.lower() != "not":
            if parts[0] in _FORM_WORDS and len(parts) == 1:
                parts = [_SPECIAL_NAMES.get(token, f"{parts[0]}_")]  # Vitamin A, May, IT
            names.add(parts[0])
        elif (
            token.isalpha() and len(token) == 2 and not shouting and token.istitle() and previous[0].isdigit()
        ):
            cased.add(token)
        words += parts
        previous = token
    return Tokens(words, frozenset(names), frozenset(cased), quotes)


def _spelled_out(token: str, previous: str) -> list[str]:
    if token in grammar.CONTRACTIONS:
        return grammar.CONTRACTIONS[token].split()
    if token in ("-", "!") and previous[-1].isdigit():
        return ["minus" if token == "-" else "factorial"]
    if token in "\"'`" or (token == "-" and previous.isalpha()):
        return ["'s"] if token == "'" and previous.endswith("s") else [""]
    for ending, word in grammar.ENDINGS.items() if "'" in token else ():
        if token.endswith(ending):
            return [token.removesuffix(ending), word]
    if token in NUMBERS and token != "one":  # it may be a pronoun, which the phrases settle
        return [NUMBERS[token]]
    if _THOUSANDS.fullmatch(token):
        return [token.replace(",", "")]
    found = _WITH_UNIT.fullmatch(token) or _ORDINAL.fullmatch(token)
    return list(found.groups()) if found else [token]
