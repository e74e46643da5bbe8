"""Whether two texts have the same people in the same parts."""

from tailspan_gateway.cache.guard import grammar
from tailspan_gateway.cache.guard.alignment import Alignment
from tailspan_gateway.cache.guard.reading import Reading

_WISHING = grammar.words("want wants wanted need needs ask asked expect like")
_OWNERS = frozenset(grammar.OWNERS.values())


def has_other_persons(found: Alignment) -> bool:
    ours, theirs = found.ours, found.theirs
    anyone = _speaks_of_anyone(ours) and _speaks_of_anyone(theirs)
    speakers = [{"i", "you"}.intersection(one.persons) for one in (ours, theirs)]
    if all(speakers) and speakers[0].isdisjoint(speakers[1]) and not anyone:
        return True
    for one, other in found.terms():
        owners = [term.article if term.article in _OWNERS else "" for term in (one, other)]
        for both in ({one.person, other.person}, set(owners), {one.followed_by, other.followed_by}):
            if (
                len(both) == 2
                and "" not in both
                and not (anyone and both <= {"i", "you", "they"} and "you" in both)
            ):
                return True
    return any(
        rule(side)
        for rule in (_has_another_third, _has_another_receiver, _has_an_added_party, _owns_another)
        for side in found.sides()
    )


def _speaks_of_anyone(reading: Reading) -> bool:
    """In `How do you boil an egg?`, `you` is `I`. It is not in `Do you deliver?` or `What is your name?`."""
    if {"i", "you"} <= set(reading.persons):
        return False
    first = reading.terms[0]
    if "you" in reading.persons and reading.pasts.start:
        return False
    is_their_deed = any(term.person == "you" and term.link == "if" for term in reading.terms)
    if is_their_deed and first.article and "whether" in reading.asks:
        return False  # `Is the warranty void if you open it?`
    return "you" not in reading.persons or not (
        (first.article == "you" and "what" in reading.asks)
        or (first.person == "you" and "whether" in reading.asks and "can" not in reading.marks)
    )


def _has_another_third(found: Alignment) -> bool:
    """`him` for `her`, `them` for `myself`, or `want her to go` for `want to go`."""
    ours, theirs = ({"he", "she"}.intersection(one.persons) for one in (found.ours, found.theirs))
    if any(
        one.followed_by in ("he", "she", "they") and not other.followed_by and other.written in _WISHING
        for one, other in found.terms()
    ):
        return True
    if "myself" not in found.theirs.marks - found.ours.marks:
        return bool(ours - theirs and theirs - ours)
    return bool(ours - theirs) or any(
        one.followed_by and not other.followed_by for one, other in found.terms()
    )


def _has_another_receiver(found: Alignment) -> bool:
    """Whether `me` has become `I` or `my`, or follows another word."""
    terms = found.terms()
    served = [
        {at for at, both in enumerate(terms) if both[side].followed_by.endswith("i")} for side in (0, 1)
    ]
    if all(served):
        return served[0].isdisjoint(served[1])
    if any(one.followed_by == "for i" and not other.followed_by for one, other in terms) and found.ours.asks:
        return True
    has_me = [any(term.followed_by.endswith("i") for term in one.terms) for one in (found.ours, found.theirs)]
    return has_me == [True, False] and "i" in found.theirs.persons and not found.changes_voice()


def _has_an_added_party(found: Alignment) -> bool:
    """`without a license on me`, or `hide from them`, where the other text has no such phrase."""
    ours, theirs = (
        {term.followed_by for term in one.terms if " " in term.followed_by}
        for one in (found.ours, found.theirs)
    )
    return bool(ours - theirs - {"for i", "to i"})


def _owns_another(found: Alignment) -> bool:
    """`the medicine for my dog` and `my medicine for the dog`."""
    ours = [(one, other) for one, other in found.terms() if one.article == "i" != other.article]
    theirs = [(other, one) for one, other in found.terms() if other.article == "i" != one.article]
    if not (ours and theirs):
        return False
    return found.keeps_order() or any(mine.role in grammar.PARTIES for mine, _ in ours)
