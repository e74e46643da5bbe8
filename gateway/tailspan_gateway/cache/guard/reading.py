"""What a text says, reduced to the parts in which two rewordings must agree."""

import re
import sys
from dataclasses import dataclass
from typing import NamedTuple

from tailspan_gateway.cache.guard import grammar, vocabulary
from tailspan_gateway.cache.guard.tokens import Tokens, tokenize
from tailspan_gateway.cache.guard.vocabulary import meaning

_GENERIC_YOU = re.compile(r"\bhow (?:do|would) you\b")
_OPERATOR = re.compile(r"[=<>+*/^]+")
# Mass nouns count as plurals, since `luggage` stands for `bags`.
_PLURAL = re.compile(r"[^su]s$|^(?:people|children|feet|info|information|luggage|baggage|staff)$")
_NOT_PAST = grammar.words(
    "need speed feed seed red bed hundred indeed proceed exceed succeed required needed"
)
_ABILITY = grammar.words("can could may might")
_COPULAS = grammar.words("am is are")
_TIMES = vocabulary.PERIODS | vocabulary.DATES
_SHIFTS = grammar.words("this next last")


class Term(NamedTuple):
    """A word that carries meaning, and how the sentence holds it."""

    word: str
    role: str  # the preposition before it
    link: str  # what joins it to the term before
    owner: str
    plural: bool  # or a verb that ends like one
    passive: bool
    clause: int


@dataclass(frozen=True, slots=True)
class Reading:
    plain: str  # the words as they were written, in lower case
    english: bool
    terms: tuple[Term, ...]
    words: frozenset[str]  # of the terms
    names: frozenset[str]
    numbers: tuple[str, ...]  # and identifiers
    dates: frozenset[str]
    units: frozenset[str]
    negated: bool
    asks: frozenset[str]  # question words, or `whether`
    pronouns: tuple[str, ...]
    moods: frozenset[str]  # future, present, can, or, still, yet, being, then
    past_clauses: int
    spellings: dict[str, str]
    verbatim: tuple[str, ...]  # what is quoted, a formula, or talked about as words


def read(text: str) -> Reading:
    tokens = tokenize(text)
    written = [word for word in tokens.words if word]
    sentence = " ".join(written)
    if _GENERIC_YOU.search(sentence) and "my" not in written:
        sentence = re.sub(r"\byour\b", "my", re.sub(r"\byou\b", "i", sentence))
    for pattern, replacement in grammar.PHRASES:
        sentence, changes = pattern.subn(replacement, sentence)
        if changes:
            sentence = " ".join(sentence.split())
    parser = _Parser(sentence.split())
    terms = tuple(parser.terms)
    words = frozenset(term.word for term in terms)
    return Reading(
        plain=" ".join(word for word in written if word not in grammar.BREAKS),
        english=_is_english(tokens),
        terms=terms,
        words=words,
        names=words & {meaning(name) for name in tokens.names},
        numbers=tuple(sorted(term.word for term in terms if is_number(term.word))),
        dates=(words & vocabulary.DATES) | _periods(terms),
        units=words & vocabulary.UNITS,
        negated=not words.isdisjoint(vocabulary.NEGATIONS),
        asks=frozenset(parser.asks),
        pronouns=tuple(dict.fromkeys(parser.pronouns)),
        moods=frozenset(parser.moods),
        past_clauses=len(parser.past_clauses),
        spellings=_spellings(tokens),
        verbatim=tokens.quotes or _formula(written) or _talked_about(written),
    )


def is_number(word: str) -> bool:
    """Or an identifier or an operator: anything with a digit or a mark in it."""
    return word in vocabulary.QUANTITIES or not word.rstrip("_").isalpha()


def _spellings(tokens: Tokens) -> dict[str, str]:
    """`Mondays` is `Monday` and `ATMs` is `ATM`, but `Stevens` is not `Steven`."""
    spellings = {meaning(word): written for word, written in tokens.spellings.items()}
    return {
        word: written[:-1] if written[:-1].isupper() and written[-1] == "s" and len(written) > 2 else written
        for word, written in spellings.items()
        if word not in vocabulary.DATES and word not in ("usa", "uk")
    }


def _periods(terms: tuple[Term, ...]) -> set[str]:
    return {
        f"{before.word} {term.word}"
        for before, term in zip(terms, terms[1:], strict=False)  # noqa: RUF007
        if term.word in _TIMES and (before.word in _SHIFTS or is_number(before.word))
    }


def _formula(written: list[str]) -> tuple[str, ...]:
    marks = [word for word in written if not word.isalpha() and word not in ".,?!'s"]
    return tuple(marks) if any(_OPERATOR.fullmatch(mark) for mark in marks) else ()


def _talked_about(written: list[str]) -> tuple[str, ...]:
    if vocabulary.ABOUT_WORDS.isdisjoint(written):
        return ()
    frame = (
        grammar.BREAKS
        | vocabulary.ABOUT_WORDS
        | grammar.words("what how do does is can could you i the of to in into")
    )
    rest = written[1:] if written[0] == "please" else written
    return tuple(sorted(word for word in rest if word not in frame))


def _is_english(tokens: Tokens) -> bool:
    words = set(tokens.words) - tokens.names
    if any(word.isalpha() and not word.isascii() for word in words):
        return False
    evidence = 2 * len(words & grammar.PLAINLY_ENGLISH) + len(words & grammar.PERHAPS_ENGLISH)
    return evidence - 3 * len(words & grammar.FOREIGN) >= (1 if len(words) <= 7 else 2)


class _Parser:
    """Walks the words once. Form words set the state that the next term takes."""

    def __init__(self, words: list[str]) -> None:
        self.terms: list[Term] = []
        self.asks: set[str] = set()
        self.pronouns: list[str] = []
        self.moods: set[str] = set()
        self.past_clauses: set[int] = set()
        self._role = self._link = self._owner = ""
        self._clause = 0
        self._opening = True  # nothing but fillers has come in this clause
        self._after_be = False
        for word, following in zip(words, [*words[1:], "."], strict=False):
            self._take(word, following)

    def _take(self, word: str, following: str) -> None:
        self._note_mood(word)
        if word in grammar.BREAKS or word in grammar.CONJUNCTIONS or (word == "when" and self.asks):
            self._start_clause(word)
            return
        if word in grammar.QUESTION_WORDS:
            if self._opening or word not in ("which", "who"):
                self.asks.add(grammar.QUESTION_WORDS[word])
        elif word in grammar.PRONOUNS:
            self.pronouns.append(word if self._role in ("", "to") else f"{self._role} {word}")
            self._role = ""
        elif word in grammar.OWNERS:
            self._owner, self._link = grammar.OWNERS[word], self._link or "the"
        elif word == "'s":
            self._link = word
        elif word in grammar.ROLES and following not in grammar.BREAKS:
            self._role = self._link = word
        elif word in grammar.DETERMINERS and not (word == "this" and meaning(following) in _TIMES):
            self._link = self._link or "the"
            self._owner = "this" if word in ("this", "these", "those") else ""
        elif word in grammar.FILLERS:
            return
        elif word not in grammar.AUXILIARIES and word not in ("for", "of", "at", "with", "about"):
            self._add_term(word)
        self._opening = False

    def _note_mood(self, word: str) -> None:
        if self._opening and not self.asks and (word in grammar.AUXILIARIES or word in ("should", "must")):
            self.asks.add("whether")
        self._after_be = self._after_be or word in grammar.PASSIVE_AUXILIARIES
        if word in grammar.PAST:
            self.past_clauses.add(self._clause)
        for mood, signs in (("can", _ABILITY), ("present", _COPULAS)):
            if word in signs:
                self.moods.add(mood)
        if word in ("will", "still", "yet", "being", "then"):
            self.moods.add("future" if word == "will" else word)

    def _start_clause(self, word: str) -> None:
        self._link = grammar.CONJUNCTIONS.get(word, "if" if word == "when" else ".")
        if self._link == "or":
            self.moods.add("or")
        self._role = self._owner = ""
        self._clause += 1
        self._opening = word in grammar.BREAKS
        self._after_be = self._after_be and self._link in ("and", "or")

    def _add_term(self, word: str) -> None:
        participle = word in grammar.IRREGULAR_PASTS or (word.endswith("ed") and word not in _NOT_PAST)
        passive = participle and self._after_be and word != "got"
        # After a determiner it is an adjective: `a stolen card`.
        if participle and not passive and self._link != "the":
            self.past_clauses.add(self._clause)
        passive = passive and self._link != "the"
        place = (self._role, self._link, self._owner, _PLURAL.search(word) is not None)
        self.terms.append(Term(sys.intern(meaning(word)), *place, passive, self._clause))
        self._role = self._link = self._owner = ""
