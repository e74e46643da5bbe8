"""The parts of a text in which every word counts: quotations, formulas, and words that are asked about."""

import re

from tailspan_gateway.cache.guard import grammar
from tailspan_gateway.cache.guard.tokens import plain_marks, tokenize

_QUOTED = re.compile(r""""([^"]+)"|`+([^`]+)`+|(?<!\w)'((?!\s)(?:[^']|(?<=\w)'(?=\w))+(?<!\s))'(?!\w)""")
_OPERATOR = re.compile(r"[=<>+*/^\[\]{}|\\\u2190-\u22ff]+|&&|!=+")
_CODE = re.compile(
    r"""
      (?<=\w)[?!]\.(?=\w) | (?<!\S):+(?=\w) | (?<=\s)\.+(?=\s+[a-z]) | (?<=\s)--(?=\s)   # a?.b, :a, cd ..
    | (?<=\w)'+(?=\() | ,\) | ["']?\$(?=[A-Za-z{(])                                       # f'(x), (1,), "$A"
    | \(\w+\ (?:AND|OR)\b | (?<=\d)[mMbB]\b                                               # (a OR b), 500M
    | (?<=[\\%])[A-Za-z]\b | (?<=\d)["'](?=\s\w) | (?<=\s)[;:!?](?=\s+[a-z])           # \d, 6', a lone mark
    | (?<=\s)\w+!(?=\s[a-z]) | \b(?:[yY]{2,4}|[hH]{2})[-/:]\w\w[-/:]?\w*                  # sort!, yyyy-MM-dd
    | (?<=\s)[?!:;][?!:;.]+(?=\s+[a-z])                                                   # ??, ?., ::
    | (?<=the\s)[:;]-?[()](?=\s)                                                          # the :) icon
    """,
    re.VERBOSE,
)
# Here, quotation marks and their kind count.
_ABOUT_CODE = re.compile(r"(?i)sql\b|\b(?:bash|shell|php|typeof|print|output|evaluate|json|yaml)")
_EDITING = (
    r"translat\w+|proofread|rewrite|rephrase|reword|paraphrase|correct|grammar|grammatical\w*|sentence|"
    r"phrase|"
    r"punctuat\w+|repeat|echo|this|following"
)
_LABEL = r"(?:the (?:\w+ )?(?:word|phrase|term|verb|noun|name|sentence|expression|idiom) )?"
_END = r"(?= (?:in|into|to) \w+(?: for me)?(?: ,)?(?: please)?(?: [.?!]|$))"
_ASKED_ABOUT = re.compile(
    rf"\b(?:{_EDITING})\b[^:]{{0,80}} : (.+)"
    r"|\b(?:translate|translation (?:of|for)|(?:you|i|to|one) say) "
    rf"{_LABEL}(?!this |the following |my )(.+){_END}"
    rf"|\b(?:spell|pronounce|(?:spelling|pronunciation|plural|singular|tense|participle|synonyms?|antonyms?|"
    r"anagrams?|opposite|word)(?: form)? (?:of|for)|rhymes? with|(?:letters|syllables) "
    r"(?:are )?(?:there )?in|"
    rf"the word) {_LABEL}(?:an? |the |to )?(\w+)"
    rf"|^(?:what does|define|what is the (?:meaning|definition) of) {_LABEL}(\w+)(?: mean)?(?: [.?]|$)"
)


def quotations(text: str) -> tuple[str, ...]:
    return tuple(sorted("".join(groups) for groups in _QUOTED.findall(plain_marks(text))))


def literal_parts(quoted: tuple[str, ...], written: list[str]) -> tuple[str, ...]:
    """Runs of words that a rewording must hold as they are, with or without quotation marks."""
    if quoted:
        return tuple(unpunctuated(tokenize(quote).words) for quote in quoted)
    found = _ASKED_ABOUT.search(" ".join(written))
    return (" ".join("".join(found.groups("")).split()).strip(" .?!"),) if found else ()


def formula(written: list[str]) -> str:
    prose = ".,?!'s" if "[" in written or "{" in written else ".,?!:'s"
    marks = [word for word in written if not word.isalpha() and word not in prose]
    return " ".join(marks) if any(_OPERATOR.fullmatch(mark) for mark in marks) else ""


def code(text: str) -> tuple[str, ...]:
    """Marks and capitals that prose would not use, and that the words alone do not show."""
    text = plain_marks(text)
    quotes = [found[0][0] for found in _QUOTED.finditer(text) if found[0][0] != "`"]
    return tuple(sorted(_CODE.findall(text) + (quotes if quotes and _ABOUT_CODE.search(text) else [])))


def unpunctuated(written: list[str]) -> str:
    return " ".join(word for word in written if word and word not in grammar.BREAKS)
