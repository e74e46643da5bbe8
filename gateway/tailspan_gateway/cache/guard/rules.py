"""The guard's two verdicts. Each gives the reason to refuse a match, or nothing."""

from collections.abc import Set

from tailspan_gateway.cache.guard import (
    mood,
    moves,
    order,
    persons,
    questions,
    quoting,
    structure,
    vocabulary,
)
from tailspan_gateway.cache.guard.alignment import Alignment, align
from tailspan_gateway.cache.guard.leftovers import has_other_words
from tailspan_gateway.cache.guard.reading import Reading

_MOSTLY = 0.75
_MOST_OTHER_WORDS = 7


def strict_objection(ours: Reading, theirs: Reading) -> str | None:
    """Whatever differs must be known to be harmless: a filler, an inflection, a synonym or a moved phrase."""
    if len(ours.words ^ theirs.words) > _MOST_OTHER_WORDS:
        return "wording"
    if objection := _literal_objection(ours, theirs):
        return objection
    if _has_other_case(ours, theirs) or _has_other_case(theirs, ours):
        return "name"
    if ours.plain == theirs.plain or ours.framed == theirs.framed:
        return None
    found = align(ours, theirs, loosely=True)
    if has_other_words(found):
        return "wording"
    if order.has_reversed_direction(ours, theirs) or order.has_swap(found):
        return "swap"
    if moves.has_unknown_move(found):
        return "move"
    if questions.asks_otherwise(found):
        return "question"
    return _structural_objection(found) or ("tense" if mood.in_another_mood(found) else None)


def learned_objection(ours: Reading, theirs: Reading) -> str | None:
    """The wording may differ, but no fact in it. Where only small words differ, those are the point."""
    if objection := _literal_objection(ours, theirs) or _factual_objection(ours, theirs):
        return objection
    if not ours.words ^ theirs.words <= vocabulary.SMALL_WORDS:
        return None
    found = align(ours, theirs, loosely=False)
    return (_structural_objection(found) if found.pairs else None) or strict_objection(ours, theirs)


def has_opposites(ours: Set[str], theirs: Set[str]) -> bool:
    sides = (ours - theirs, theirs - ours)
    return any(
        not other.isdisjoint(vocabulary.opposites(word))
        for one, other in (sides, sides[::-1])
        for word in one
    )


def substitute(ours: Reading, theirs: Reading) -> str | None:
    """Our word, where the texts are alike but for one word in the place of another: `gold` for `silver`."""
    if len(ours.terms) != len(theirs.terms) or len(ours.terms) < 2:
        return None
    changed = [
        one.word for one, other in zip(ours.terms, theirs.terms, strict=True) if one.word != other.word
    ]
    return changed[0] if len(changed) == 1 else None


def _literal_objection(ours: Reading, theirs: Reading) -> str | None:
    if (ours.formula, ours.code) != (theirs.formula, theirs.code) or _quotes_otherwise(ours, theirs):
        return "quotation"
    if any(theirs.spellings.get(word, written) != written for word, written in ours.spellings.items()):
        return "name"
    return None if (ours.english and theirs.english) or ours.plain == theirs.plain else "language"


def _has_other_case(ours: Reading, theirs: Reading) -> bool:
    """`P` and `p`, `Nm` and `nm`, or `Boolean` and `boolean` alone, from a writer who uses capitals."""
    if not theirs.capitalised:
        return False
    lowered = [
        written
        for word, written in ours.spellings.items()
        if word in ours.names & theirs.words - theirs.names
    ]
    lowered = [word for word in lowered if word.lower() != theirs.plain.partition(" ")[0]]
    if len(lowered) == 1 and theirs.names and ours.plain == theirs.plain and not lowered[0].isupper():
        return True
    return any(len(word) == 1 or ((len(word) <= 3 or " " in word) and not word.isupper()) for word in lowered)


def _quotes_otherwise(ours: Reading, theirs: Reading) -> bool:
    if ours.quoted and theirs.quoted:
        return ours.quoted != theirs.quoted
    if ours.literal and theirs.literal:
        return ours.literal != theirs.literal
    return any(
        f" {quoting.unpunctuated(part.split())} " not in f" {other.plain} "
        for one, other in ((ours, theirs), (theirs, ours))
        for part in one.literal
    )


def _factual_objection(ours: Reading, theirs: Reading) -> str | None:
    for reason, differs in (
        ("number", ours.numbers != theirs.numbers),
        ("date", ours.dates != theirs.dates),
        ("unit", ours.units != theirs.units),
        ("name", not (ours.names <= theirs.words and theirs.names <= ours.words)),
        ("negation", ours.negated != theirs.negated),
    ):
        if differs:
            return reason
    if has_opposites(ours.words, theirs.words):
        return "opposite"
    alike = len(ours.words & theirs.words) >= _MOSTLY * max(len(ours.words), len(theirs.words))
    swapped = order.has_reversed_direction(ours, theirs) or (
        alike and order.has_swap(align(ours, theirs, loosely=False))
    )
    return "swap" if swapped else None


def _structural_objection(found: Alignment) -> str | None:
    if persons.has_other_persons(found) or structure.has_other_roles(found):
        return "roles"
    return "scope" if structure.has_other_scope(found) else None
