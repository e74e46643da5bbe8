"""Whether two texts ask the same kind of question."""

from tailspan_gateway.cache.guard import vocabulary
from tailspan_gateway.cache.guard.alignment import Alignment
from tailspan_gateway.cache.guard.reading import Reading

_FINDING = vocabulary.meanings("find download see get")


def asks_otherwise(found: Alignment) -> bool:
    ours, theirs = found.ours, found.theirs
    if not ours.asks or not theirs.asks:
        return not _goes_without_saying(*((ours, theirs) if ours.asks else (theirs, ours)))
    differing = ours.asks ^ theirs.asks
    if differing == {"how", "where"}:
        return ours.terms[0].word not in _FINDING
    if differing == {"how", "whether"}:
        return "somehow" not in ours.marks | theirs.marks
    return bool(differing) or any(
        rule(side.ours, side.theirs)
        for rule in (_asks_if_there_is, _asks_for_an_amount, _asks_for_the_doer, _asks_for_a_definition)
        for side in found.sides()
    )


def _goes_without_saying(asking: Reading, silent: Reading) -> bool:
    """`I want to cancel it` asks how, and `Capital of France` asks what. `Cancel it` asks for the deed."""
    if asking.asks == {"whether"}:
        return silent.plain.startswith("can you ") and any(
            term.voice == "passive" and term.word == silent.terms[0].word
            for term in asking.terms + silent.terms
        )
    return asking.asks <= {"what", "how"} and ("how" not in asking.asks or "i" in silent.plain.split())


def _asks_if_there_is(ours: Reading, theirs: Reading) -> bool:
    """`Is there a safe?` and `Is it safe?`."""
    return (
        ours.plain.startswith("is there ") and theirs.plain.startswith("is it ") and not ours.terms[0].person
    )


def _asks_for_an_amount(ours: Reading, theirs: Reading) -> bool:
    """`How fast does it go?` and `How does it go so fast?`; `take to work` and `work`, after `how long`."""
    if ours.terms[0].word not in vocabulary.AMOUNTS or not theirs.plain.startswith(("how ", "for how ")):
        return False
    if theirs.terms[0].word not in vocabulary.AMOUNTS:
        return ours.plain.startswith("how ")
    is_impersonal = "do" in theirs.marks and not any(term.person for term in theirs.terms)
    return is_impersonal and " take to " in ours.plain and " take" not in theirs.plain


def _asks_for_the_doer(ours: Reading, theirs: Reading) -> bool:
    """`Who can prescribe it?` and `Who can be prescribed it?`."""
    one, other = ours.terms[0], theirs.terms[0]
    return (
        ours.asks == {"who"}
        and one.word == other.word
        and other.voice == "passive" != one.voice
        and "by" not in theirs.plain.split()
    )


def _asks_for_a_definition(ours: Reading, theirs: Reading) -> bool:
    """`What is a PUK code?` and `What is my PUK code?`."""
    is_general = ours.asks == {"what"} and ours.terms[0].article == "a" and "i" not in ours.persons
    return is_general and "i" in theirs.persons and theirs.terms[0].article in ("i", "the")
