"""Whether two texts are about the same time, and about what is, may be or should be alike."""

from tailspan_gateway.cache.guard import vocabulary
from tailspan_gateway.cache.guard.alignment import Alignment
from tailspan_gateway.cache.guard.parser import Term
from tailspan_gateway.cache.guard.reading import Reading

_NOT_YET = ("will", "would", "can", "may", "must", "should", "intending")
_MODALS = frozenset(("can", "may", "should", "must"))
_NOW = vocabulary.meaning("now")
# Two marks that each may be left out, but never for the other.
_CLASHES = (
    *({"perfect", mark} for mark in (*_NOT_YET, "being", "currently")),
    *({"will", modal} for modal in _MODALS),
    {"would", "must"},
    {"being", "can"},
    {"also", "just"},
    {"exactly", "roughly"},
    {"usually", "currently"},
)
# In these questions the modal is the point: `How much should I pay?`, `How long do they have to fix it?`.
_MEASURED_BY = {"should": vocabulary.meanings("much many"), "must": vocabulary.meanings("long")}


def in_another_mood(found: Alignment) -> bool:
    ours, theirs = found.ours, found.theirs
    return (
        _has_other_marks(ours, theirs)
        or _has_another_modal(ours, theirs)
        or _has_for_is(found)
        or any(_has_another_aspect(side, *terms) for side in found.sides() for terms in side.terms())
    )


def _has_other_marks(ours: Reading, theirs: Reading) -> bool:
    differing = ours.marks ^ theirs.marks
    is_conditional = "can" in ours.marks and any(term.link == "if" for term in ours.terms)
    # `still` adds nothing in `Can I still go if it rains?`.
    ongoing = ("being",) if is_conditional or "after" in ours.words else ("still", "being")
    is_passive = all(any(term.voice == "passive" for term in one.terms) for one in (ours, theirs))
    return (
        set(ours.pasts).isdisjoint(theirs.pasts)
        or not differing.isdisjoint(("or", "we", "doubt"))
        or any(mark.startswith("inner ") for mark in differing)
        or ("usually" in differing and _NOW in ours.words ^ theirs.words)
        or any(clash <= differing for clash in _CLASHES)
        or ({"still", "yet"} <= differing and not ours.negated)
        or ("whose" in differing and bool(ours.persons or theirs.persons))
        or (not differing.isdisjoint(ongoing) and not ours.asks.isdisjoint(("whether", "why")))
        or ("would" in differing and ours.pasts.start != theirs.pasts.start)
        or ("agent" in differing and is_passive)
        or ({"will", "present"} <= differing and not _is_under_way(ours, theirs))
    )


def _has_for_is(found: Alignment) -> bool:
    """`is a sequel` and `has a sequel`."""
    ours, theirs = found.ours, found.theirs
    return (
        {"having", "present"} <= ours.marks ^ theirs.marks
        and "there" not in ours.marks | theirs.marks
        and found.keeps_order()
        and [term.role for term in ours.terms] == [term.role for term in theirs.terms]
    )


def _has_another_aspect(found: Alignment, one: Term, other: Term) -> bool:
    """`is using` and `can use`, `has died` and `is dying`, `worked` and `will work`."""
    if one.link not in ("be", "if") or one.article or one.role:
        return False
    ours, theirs = found.ours.marks - found.theirs.marks, found.theirs.marks - found.ours.marks
    if one.written.endswith("ing") and other.voice == "participle" and not other.article:
        return "present" in ours or "perfect" in theirs
    if one.written.endswith("ing"):
        is_under_way = "present" in ours and (one.person or found.theirs.asks == {"what"})
        return bool(
            (one.link == "if" and "perfect" in theirs)
            or (is_under_way and not theirs.isdisjoint(("can", "should")))
        )
    if one.voice != "participle" or other.voice:
        return False
    is_plain_present = (
        other.link == "be"
        and not other.written.endswith("ing")
        and one.word == other.word
        and not (other.article or "do" in theirs or found.theirs.pasts.start)
    )
    return is_plain_present or not theirs.isdisjoint(("will", "intending"))


def _is_under_way(ours: Reading, theirs: Reading) -> bool:
    """`When is it arriving?` is `When will it arrive?`."""
    present = ours if "present" in ours.marks else theirs
    return "when" in ours.asks or (
        present.negated and any(term.written.endswith("ing") for term in present.terms)
    )


def _has_doer(reading: Reading) -> bool:
    return any(term.person or term.voice == "passive" for term in reading.terms) or "how" in reading.asks


def _has_another_modal(ours: Reading, theirs: Reading) -> bool:
    """`Where can I pay?` is `Where do I pay?`, but `How much can I pay?` is not `How much do I pay?`."""
    modals = [reading.marks & _MODALS for reading in (ours, theirs)]
    if (
        not ours.asks.isdisjoint(("whether", "what"))
        or "whether" in theirs.asks
        or ours.terms[0].written == "many"
    ):
        modals = [frozenset("can" if modal == "may" else modal for modal in each) for each in modals]
    differing = modals[0] ^ modals[1]
    is_soft = "can" not in differing and ours.words == theirs.words and "whether" not in ours.asks
    if not differing or (is_soft and any("need to" in one.plain for one in (ours, theirs))):
        return False
    if ours.asks == theirs.asks == {"whether"} or not (ours.asks or theirs.asks):
        return True
    if "can" not in differing and not all(map(_has_doer, (ours, theirs))):
        return True
    if "must" in differing and "intending" in ours.marks ^ theirs.marks:
        return True
    is_measured = f"how {ours.terms[0].written} " in ours.plain or not ours.words.isdisjoint(
        vocabulary.AMOUNTS
    )
    is_exact = is_measured or "when" in ours.asks
    if len(differing) > 1:
        return is_exact or not ours.asks & {"how", "where"}
    (modal,) = differing
    if modal == "can":
        return is_exact or (ours.asks == {"who"} and not ours.terms[0].person)
    return "why" in ours.asks or not (all(modals) or ours.words.isdisjoint(_MEASURED_BY.get(modal, ())))
