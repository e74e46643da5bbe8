"""A text as lower-case words, with contractions opened and numbers in one spelling."""

import re
import unicodedata
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

from tailspan_gateway.cache.guard import grammar
from tailspan_gateway.cache.guard.vocabulary import CAPITONYMS, NUMBERS

_PLAIN_MARKS = str.maketrans("‘’´“”„«»", "'''" + '"' * 5)
_TOKEN = re.compile(
    r"""
      (?<![\w)]) (?: [-+]?\.?\d | (?: --? | \+\+ | [@*&!] )[^\W\d] | (?<!\.)[./~]\w )
        \w* (?: [.,:/-]\d\w* )*                                     # -5, 1,000.50, 3/4, --force, .env
    | \w*\d\w* (?: [-./:@]\w+ )* | [^\W\d]+ -\d\w* (?: -\w+ )*      # A320, INV-2041
    | \w+ (?: [./:@]+ [a-z\d]\w* )+                                 # a.txt, me@example.com
    | [^\W\d]+ (?: '[^\W\d]+ | \+\+ | \# | \(\) | --(?!\w) )?       # don't, C++, run()
    | !=+ | [=<>&|+*/^%~]+ | \S
    """,
    re.VERBOSE,
)
_THOUSANDS = re.compile(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?")
_WITH_UNIT = re.compile(r"([-+]?\d+(?:[.:]\d+)?)-?(kg|km|cm|mm|ml|mg|lbs?|oz|ft|[vw]|[kmgt]b|(?<=-)[a-z]+)")
_MERIDIEM = re.compile(r"(?<=\d)(?::00)? ?([ap])\.?m\b\.?", re.IGNORECASE)
_HYPHEN = re.compile(
    r"(?<=\d)-(?=[a-z]{3})|(?<=\b[A-Za-z])-(?=[a-z]{3})|(?<=\b\d\d)-(?=[a-z]{2}\b)"
)  # 2-day, x-ray
_DASH_AFTER_A_TOPIC = re.compile(r"(?<=\w) [-–—](?= (?:how|what|why)\b)", re.IGNORECASE)
_TENS_AND_UNITS = re.compile(
    r"\b(twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety)-(one|two|three|four|five|six|seven|eight|nine)\b",
    re.IGNORECASE | re.ASCII,
)
_DEBT = re.compile(r"(?<!\w)-([$€£¥])(?=\d)")
_EXTENSION = re.compile(
    r"(?<= )\.(?=(?:csv|pdf|json|xml|zip|ics|docx|xlsx|txt|png|jpg|tar\.gz) (?:file|archive))"
)
_WITH = re.compile(r"\bw/(o\b)?(?= )")
_DOTTED = re.compile(r"\b(?:[A-Z]\.){2,}")
_TITLE = re.compile(r"\b(Dr|Mrs?|Ms|Prof|St)\.")
_FULL_NAMES = {
    "JS": "JavaScript",
    "K8s": "Kubernetes",
    "NYC": "New York City",
    "Postgres": "PostgreSQL",
    "UN": "United Nations",
    "Github": "GitHub",
    "Javascript": "JavaScript",
    "Youtube": "YouTube",
    "Paypal": "PayPal",
}
_SHORT_NAME = re.compile(rf"(?<![\w.])(?:{'|'.join(_FULL_NAMES)})\b")
_SPECIAL_NAMES = {"US": "usa"}


class Tokens(NamedTuple):
    words: list[str]
    names: frozenset[str]  # the words that have a capital without starting a sentence
    spellings: dict[str, str]  # as written, the words in which each letter may count: MB, Mb, -r, Stevens


def plain_marks(text: str) -> str:
    return unicodedata.normalize("NFC", text).translate(_PLAIN_MARKS)


def tokenize(text: str) -> Tokens:
    text = _MERIDIEM.sub(lambda time: " a.m" if time[1] in "aA" else " pm", plain_marks(text))
    text = _TENS_AND_UNITS.sub(
        lambda both: str(sum(int(NUMBERS[part.lower()]) for part in both.groups())), text
    )
    text = _HYPHEN.sub(" ", _TITLE.sub(r"\1", _DEBT.sub(r"\1 -", text)))
    text = _DASH_AFTER_A_TOPIC.sub(":", text)
    text = _WITH.sub(lambda short: "without" if short[1] else "with", text)
    text = _SHORT_NAME.sub(lambda name: _FULL_NAMES[name[0]], _EXTENSION.sub("", text))
    written = _TOKEN.findall(_DOTTED.sub(lambda letters: letters[0].replace(".", ""), text))
    shouting = len(written) > 3 and not any(token.islower() for token in written)
    words: list[str] = []
    names, spellings = set(), {}
    previous = "."
    for token in written:
        parts = _spelled_out(token.lower(), previous)
        if not shouting and _is_name(token, previous) and parts[0] not in ("i", "not", "ok"):
            if parts[0] in grammar.FORM_WORDS and len(parts) == 1:
                parts = [_SPECIAL_NAMES.get(token, f"{parts[0]}_")]  # Vitamin A, May, IT
            names.add(parts[0])
            spellings[parts[0]] = token.partition("'")[0]
        elif token in CAPITONYMS:
            spellings[token] = token
        elif token[0] == "-" or (token[0].isdigit() and not token.islower() and parts[-1].isalpha()):
            spellings[parts[-1]] = token[-len(parts[-1]) :]
        words += parts
        previous = token
    spellings |= {word: both for word, both in _in_two_cases(written).items() if word in names}
    return Tokens(words, frozenset(names), spellings)


def _in_two_cases(written: list[str]) -> dict[str, str]:
    """`Aa` beside `aa`."""
    forms = defaultdict(set)
    for previous, token in pairwise(written):
        if len(token) <= 2 and previous not in ".!?:":
            forms[token.lower()].add(token)
    return {word: " ".join(sorted(own)) for word, own in forms.items() if len(own) > 1}


def _is_name(token: str, previous: str) -> bool:
    if not token[0].isalpha():
        return False
    return token[1:] != token[1:].lower() or (token[0].isupper() and previous not in '.!?:"')


def _spelled_out(token: str, previous: str) -> list[str]:
    if token in grammar.CONTRACTIONS:
        return grammar.CONTRACTIONS[token].split()
    if token in ("-", "!") and (previous[-1].isdigit() or (len(previous) == 1 and previous.isalpha())):
        return ["minus" if token == "-" else "factorial"] if previous.lower() not in "ei" else [""]
    if token in "\"'`" or (token == "-" and previous.isalpha()):
        return ["'s"] if token == "'" and previous.endswith("s") else [""]
    for ending, word in grammar.ENDINGS.items() if "'" in token else ():
        if token.endswith(ending):
            return [token.removesuffix(ending), word]
    if token in NUMBERS and token != "one":  # it may be a pronoun, which the phrases settle
        return [NUMBERS[token]]
    if _THOUSANDS.fullmatch(token):
        return [token.replace(",", "")]
    found = _WITH_UNIT.fullmatch(token)
    return list(found.groups()) if found else [token]
