"""A sentence as its terms: the words that carry meaning, each with the form words that place it."""

import re
import sys
from typing import NamedTuple

from tailspan_gateway.cache.guard import grammar, vocabulary
from tailspan_gateway.cache.guard.idioms import Word
from tailspan_gateway.cache.guard.vocabulary import meaning

# Mass nouns count as plurals, since `luggage` stands for `bags`.
_PLURAL = re.compile(r"[^su]s$|^(?:people|children|feet|info|information|luggage|baggage|staff)$")
_NOT_ADVERBS = re.compile(r"(?:p|fami|a|ear|friend|^.{1,2})ly$")
_NOT_PAST = grammar.words(
    "unlimited oled need speed feed seed red bed shed weed bleed breed embed hundred indeed proceed exceed "
    "succeed"
)
_UNCHANGED_PASTS = grammar.words("put set cut hit hurt shut split spread read run")
_TIMES = vocabulary.PERIODS | vocabulary.DATES
_MARKS = {
    **dict.fromkeys(("can", "could"), "can"),
    **dict.fromkeys(("may", "might"), "may"),
    **dict.fromkeys(("am", "is", "are"), "present"),
    **dict.fromkeys(("should", "shall"), "should"),
    **dict.fromkeys(("but", "although", "though"), "but"),
    **dict.fromkeys(("do", "does", "did"), "do"),
    **dict.fromkeys(("usually", "typically", "normally", "generally"), "usually"),
    **dict.fromkeys(("roughly", "approximately"), "roughly"),
    "(": "bracket",
    "whose": "whose",
    **{
        word: word
        for word in grammar.words(
            "myself must will would still yet being currently then there or somehow intending wanting "
            "also just exactly"
        )
    },
}
_AUXILIARIES = grammar.AUXILIARIES | {"should", "must", "be", "been", "being"}
_OPENS_A_CLAUSE = _AUXILIARIES.union(grammar.PERSONS, grammar.QUESTION_WORDS, grammar.OWNERS, ("it",))
# Prepositions that always count, and so are terms.
RELATIONS = grammar.words(
    "before after until since without within inside outside over under above below near between against than "
    "instead besides except behind across around because per"
)
_DOUBTS = grammar.words("may might possibly maybe perhaps")
_COULD_BE = (("could", "be"), ("could", "have"))
_NO_OBJECT = grammar.words("been not i we you they ever never already")
_KNOWING = vocabulary.meanings("know find check determine tell ask decide show explain")
_ARTICLES = {
    "a": "a",
    "an": "a",
    "the": "the",
    "any": "any",
    "this": "this",
    "these": "this",
    "those": "this",
}


class Term(NamedTuple):
    word: str  # its meaning
    written: str
    role: str  # the preposition before it
    link: str  # to the term before: nothing, a form word, `the` for a determiner, `be` for a verb
    article: str  # or its owner
    person: str  # the pronoun before it
    followed_by: str  # the pronoun after it, with any preposition
    plural: bool  # or a verb that ends like one
    voice: str  # `passive`, `participle` where it may be a past tense or an adjective, or nothing
    clause: int


def is_adverb(written: str) -> bool:
    return written.endswith("ly") and not _NOT_ADVERBS.search(written)


def _is_past(written: str) -> bool:
    return written in grammar.IRREGULAR_PASTS or (written.endswith("ed") and written not in _NOT_PAST)


class Parser:
    """Walks the words once. Form words set the state that the next term takes."""

    def __init__(self, words: list[Word]) -> None:
        self.terms: list[Term] = []
        self.asks: set[str] = set()
        self.persons: list[str] = []
        self.marks: set[str] = set()
        self.stranded: set[str] = set()  # prepositions with nothing after them
        self.past_clauses: set[int] = set()
        self.perfect_clauses: set[int] = set()  # those that may or may not be about the past
        self._role = self._link = self._article = self._person = ""
        self._clause = 0
        self._opening = True  # nothing but fillers has come in this clause
        self._auxiliary = ""
        self._is_after_that = False
        self._said_i = any(word.text in ("i", "my") for word in words)
        self._is_question = any(word.text == "?" for word in words)
        for word, following in zip(words, [*(word.text for word in words[1:]), "."], strict=False):
            self._take(word, following)

    def _take(self, word: Word, following: str) -> None:
        text = word.text
        self._mark(text, following)
        if text in grammar.BREAKS or text in grammar.CONJUNCTIONS or self._is_conjunction(text, following):
            self._start_clause(text, following)
        elif text in _AUXILIARIES:
            self._take_auxiliary(text, following)
        elif text in grammar.QUESTION_WORDS:
            self._take_question_word(text)
        elif text in grammar.PERSONS or (text, following) == ("her", "to"):
            self._take_pronoun(text)
        elif text in grammar.ROLES:
            self._take_preposition(word, following)
        elif text in grammar.OWNERS or text in grammar.DETERMINERS or text == "'s":
            self._take_determiner(word, following)
        elif text in grammar.FILLERS or text in _MARKS:
            if text not in ("it", "there"):
                return
            self._link = self._link or "be"
        else:
            self._add_term(word, following)
        self._is_after_that = text == "that"
        self._opening = text in grammar.BREAKS or (
            text in ("and", "but") and following in grammar.QUESTION_WORDS
        )

    def _mark(self, text: str, following: str) -> None:
        if text in _MARKS:
            self.marks.add(_MARKS[text])
        elif text == "so" and following in ("that", "it", "they"):
            self.marks.add("aim")
        if (text in _DOUBTS or (text, following) in _COULD_BE) and self._is_within(following):
            self.marks.add("doubt")
        elif text in ("can", "must", "should") and self._is_within(following) and self._is_reported():
            self.marks.add(f"inner {text}")

    def _is_within(self, following: str) -> bool:
        """After the subject of an inner clause: `if I might be ill`, but not `How many may I bring?`."""
        has_subject = bool(self._person or (self.terms and self.terms[-1].clause == self._clause))
        return has_subject and following not in grammar.PERSONS and (bool(self.terms) or self._link == "if")

    def _is_reported(self) -> bool:
        """In a condition, or in what someone says."""
        clause = [term for term in self.terms if term.clause == self._clause]
        opening = clause[0].link if clause else self._link
        return opening == "if" or any(term.word in vocabulary.SAYING for term in clause)

    def _is_conjunction(self, text: str, following: str) -> bool:
        asks = following in _AUXILIARIES or following in grammar.BREAKS or following == "to"
        if text not in ("when", "where") or self._after_knowing():
            return False
        return bool(self.terms and not self._opening) or (text == "when" and not asks)

    def _after_knowing(self) -> bool:
        return bool(self.terms) and not self._link and self.terms[-1].word in _KNOWING

    def _start_clause(self, text: str, following: str) -> None:
        self._link = grammar.CONJUNCTIONS.get(text, "." if text in grammar.BREAKS else "if")
        self._role = self._article = self._person = ""
        self._clause += self._link not in ("and", "or") or following in _OPENS_A_CLAUSE
        self._auxiliary = self._auxiliary if self._link in ("and", "or") else ""

    def _take_auxiliary(self, text: str, following: str) -> None:
        if self._opening and not self.asks and text not in ("be", "been", "being"):
            self.asks.add("whether")
        if text in ("was", "were") and self._is_after_that and _is_past(following):
            self.perfect_clauses.add(self._clause)  # `a claim that was denied` is `a denied claim`
        elif text in ("was", "were", "did", "had") or (text, following, self._person) == (
            "could",
            "not",
            "i",
        ):
            self.past_clauses.add(self._clause)
        elif text == "been":
            self.perfect_clauses.add(self._clause)
            self.marks.add("perfect")
        if text in ("have", "has", "had") and not _is_past(following) and following not in _NO_OBJECT:
            self.marks.add("having")
        if text in ("do", "does", "did") and self.asks & {"what", "who"}:
            self.marks.add("object")
        self._auxiliary = "be" if text in grammar.PASSIVE_AUXILIARIES else text
        self._link = self._link or "be"

    def _take_question_word(self, text: str) -> None:
        is_relative = text == "who" and self.terms and not self._is_question  # `my aunt, who is ill`
        if (
            (self._opening and not is_relative)
            or self._after_knowing()
            or not (text in ("which", "who", "whose") or (text == "what" and self.asks))
        ):
            self.asks.add(grammar.QUESTION_WORDS[text])
        self._link = self._link or "be"
        self._role = ""

    def _take_pronoun(self, text: str) -> None:
        person = grammar.PERSONS.get(text, "she")
        if text == "we" and self._said_i:
            self.marks.add("we")
        self.persons.append(person)
        is_object = text in ("me", "us", "him", "her", "them") or (
            text == "you" and self._link in ("", self._role) and not self._person
        )
        if is_object and self.terms:
            self.terms[-1] = self.terms[-1]._replace(followed_by=f"{self._role} {person}".strip())
        else:
            self._person = person
        self._role, self._link = "", self._link if self._link in ("if", "and", "or", "but", ".") else "be"

    def _take_preposition(self, word: Word, following: str) -> None:
        if (
            word.text in ("on", "in")
            and following in (*grammar.BREAKS, "and", "but", "in", "at", "during")
            and self.asks != {"what"}
        ):
            self._add_term(word)
        elif following in grammar.BREAKS or following in grammar.ROLES:
            self.marks.add("agent" if word.text == "by" else "object")
            self.stranded.add(grammar.ROLES[word.text])
        elif not (self._role and self._article):  # `to an in-person visit`
            self._role = word.text
            self._link = self._link if self._link in ("if", "and", "or", "but", ".") else word.text

    def _take_determiner(self, word: Word, following: str) -> None:
        if word.text == "this" and meaning(following) in _TIMES:
            self._add_term(word)
            return
        if word.text in grammar.OWNERS:
            self.persons.append(grammar.OWNERS[word.text])
        self._article = grammar.OWNERS.get(word.text) or _ARTICLES.get(word.text, "")
        self._link = "'s" if word.text == "'s" else self._link or ("be" if word.text == "that" else "the")

    def _add_term(self, word: Word, following: str = ".") -> None:
        written = word.written
        if word.text in ("need", "needs", "needed", "require", "requires", "required", "necessary"):
            self.marks.add("must")
        if (word.text, following, self._auxiliary) == ("going", "to", "be"):
            self.marks.add("intending")
        relates = word.text in RELATIONS
        self._link = self._link or ("be" if relates else "")
        term = Term(
            word=sys.intern(meaning(word.text)),
            written=sys.intern(written),
            role=self._role,
            link=self._link,
            article=self._article,
            person=self._person,
            followed_by="",
            plural=_PLURAL.search(written) is not None,
            voice=self._voice(written, following),
            clause=self._clause,
        )
        self.terms.append(term)
        if not (is_adverb(written) and self._person):  # in `I permanently delete`, the verb keeps its subject
            self._role = self._article = self._person = ""
            self._link = "be" if relates else ""

    def _is_relative(self) -> bool:
        """`the playlist I deleted` is `the deleted playlist`."""
        return bool(self._person and self.terms) and self.terms[-1].clause == self._clause

    def _is_adjective(self, following: str) -> bool:
        """After a verb and before a noun, as in `How do I make mashed potatoes?`."""
        is_after_a_verb = bool(self.terms and self.terms[-1].person and not self._link)
        is_after_a_number = bool(self.terms and self.terms[-1].word.isdigit() and not self._link)
        is_after_an_adverb = any(term.article and is_adverb(term.written) for term in self.terms[-1:])
        is_first = (
            not self.terms
            and bool(self.asks)
            and not self._person
            and self._auxiliary != "be"
            and self.asks <= {"how", "why"}
        )
        is_noun = (
            following.isalpha() and following not in grammar.FORM_WORDS and following not in grammar.OWNERS
        )
        return is_noun and (
            is_first
            or is_after_a_number
            or is_after_an_adverb
            or (is_after_a_verb and not is_adverb(self.terms[-1].written))
        )

    def _voice(self, written: str, following: str) -> str:
        if written in _UNCHANGED_PASTS and self._link == "be" and self._auxiliary == "be":
            return "passive"
        if not _is_past(written):
            return ""
        if self._article or self._role or self._link == "'s" or self._is_adjective(following):
            return "participle"  # `a stolen card`
        is_plainly_past = (
            not self._auxiliary and (self._person or self._clause == 0) and not self._is_relative()
        )
        if self._auxiliary == "be" and written != "got":
            return "passive"
        if self._auxiliary in ("do", "does") and not self._person:  # `Do unmarried couples...`
            return "participle"
        if self._auxiliary in ("have", "has"):
            self.marks.add("perfect")
        (self.past_clauses if is_plainly_past else self.perfect_clauses).add(self._clause)
        return "participle"
