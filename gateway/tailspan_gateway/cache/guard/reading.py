"""What a text says, reduced to the parts in which two rewordings must agree."""

from dataclasses import dataclass

from tailspan_gateway.cache.guard import grammar, quoting, vocabulary
from tailspan_gateway.cache.guard.frames import reframed
from tailspan_gateway.cache.guard.idioms import without_phrasal_verbs, without_set_phrases
from tailspan_gateway.cache.guard.parser import Parser, Term
from tailspan_gateway.cache.guard.synonyms import KNOWN_WORDS
from tailspan_gateway.cache.guard.tokens import Tokens, tokenize
from tailspan_gateway.cache.guard.vocabulary import meaning

_TIMES = vocabulary.PERIODS | vocabulary.DATES
_SHIFTS = grammar.words("this next last")


@dataclass(frozen=True, slots=True)
class Reading:
    plain: str  # the words as they were written, in lower case
    framed: str  # the same, with set phrases and the frame of the request in one wording
    english: bool
    capitalised: bool
    terms: tuple[Term, ...]
    words: frozenset[str]  # of the terms
    names: frozenset[str]
    numbers: tuple[str, ...]  # and identifiers
    dates: frozenset[str]
    units: frozenset[str]
    negated: bool
    asks: frozenset[str]  # question words, or `whether`
    persons: tuple[str, ...]  # its pronouns and owners, in order
    marks: frozenset[str]  # form words that may be the point: can, must, will, or, still, then...
    stranded: frozenset[str]  # prepositions with nothing after them: `Who is it for?`
    pasts: range  # how many of its clauses are in the past, at least and at most
    spellings: dict[str, str]
    quoted: tuple[str, ...]
    literal: tuple[str, ...]  # what is quoted, or talked about as words
    formula: str
    code: tuple[str, ...]

    def opener(self, place: int) -> Term:
        """The first term of the phrase that this one is in."""
        while place and self.terms[place].link in ("", "'s"):
            place -= 1
        return self.terms[place]

    def end_of_phrase(self, place: int) -> int:
        place += 1
        while place < len(self.terms) and self.terms[place].link in ("", "'s"):
            place += 1
        return place

    def role_of(self, place: int, *, listed: bool = False) -> str:
        """The class of its own preposition, or of the one before the phrase or list that it is in."""
        links = ("", "'s", "and", "or", "." if listed else "")
        while place and not self.terms[place].role and self.terms[place].link in links:
            place -= 1
        return grammar.ROLES.get(self.terms[place].role, "")


def read(text: str) -> Reading:
    tokens = tokenize(text)
    written = [word for word in tokens.words if word]
    sentence = reframed(" ".join(without_set_phrases(written)))
    parser = Parser(without_phrasal_verbs(sentence.split()))
    terms = tuple(parser.terms)
    words = frozenset(term.word for term in terms)
    quoted = quoting.quotations(text)
    return Reading(
        plain=quoting.unpunctuated(written),
        framed=sentence,
        english=_is_english(tokens, words),
        capitalised=text[:1].isupper() and not text.isupper(),
        terms=terms,
        words=words,
        names=words & {meaning(name) for name in tokens.names},
        numbers=tuple(sorted(term.word for term in terms if is_number(term.word))),
        dates=(words & vocabulary.DATES) | _periods(terms),
        units=words & vocabulary.UNITS,
        negated=not words.isdisjoint(vocabulary.NEGATIONS),
        asks=frozenset(parser.asks),
        persons=tuple(dict.fromkeys(parser.persons)),
        marks=frozenset(parser.marks),
        stranded=frozenset(parser.stranded),
        pasts=range(len(parser.past_clauses), len(parser.past_clauses | parser.perfect_clauses) + 1),
        spellings=_spellings(tokens),
        quoted=quoted,
        literal=quoting.literal_parts(quoted, written),
        formula=quoting.formula(written),
        code=quoting.code(text),
    )


def is_number(word: str) -> bool:
    """Or an identifier or an operator: anything with a digit or a mark in it."""
    return word in vocabulary.QUANTITIES or not word.rstrip("_").isalpha()


def _spellings(tokens: Tokens) -> dict[str, str]:
    """`Mondays` is `Monday` and `ATMs` is `ATM`, but `Stevens` is not `Steven`."""
    spellings = {meaning(word): written for word, written in tokens.spellings.items()}
    return {
        word: written[:-1]
        if written[-1] == "s" and written[-2:-1].isupper() and len(written) > 2
        else written
        for word, written in spellings.items()
        if word not in vocabulary.DATES and word not in ("usa", "uk")
    }


def _periods(terms: tuple[Term, ...]) -> set[str]:
    return {
        f"{before.word} {term.word}"
        for before, term in zip(terms, terms[1:], strict=False)  # noqa: RUF007
        if term.word in _TIMES and (before.word in _SHIFTS or is_number(before.word))
    }


def _is_english(tokens: Tokens, meanings: frozenset[str]) -> bool:
    words = set(tokens.words) - tokens.names
    evidence = 2 * len(words & grammar.PLAINLY_ENGLISH) + len(words & grammar.PERHAPS_ENGLISH)
    evidence += min(len(meanings & KNOWN_WORDS), 2) * (3 * len(meanings & KNOWN_WORDS) >= len(meanings) > 2)
    foreign = len(words & grammar.FOREIGN) + sum(word.isalpha() and not word.isascii() for word in words)
    return evidence - 3 * foreign >= (1 if len(words) <= 7 else 2)
