"""Whether two texts ask the same kind of question, about the same time."""

from tailspan_gateway.cache.guard import order, vocabulary
from tailspan_gateway.cache.guard.alignment import Alignment
from tailspan_gateway.cache.guard.reading import Reading

_AMOUNTS = frozenset(
    map(vocabulary.meaning, ("much", "many", "long", "often", "early", "late", "far", "soon", "fast"))
)
_COUNTS = vocabulary.meanings("much many")
_LONG = vocabulary.meanings("long")
_FINDING = frozenset(map(vocabulary.meaning, ("find", "download", "see", "get")))
_NOT_YET = ("will", "would", "can", "may", "must", "should", "intending")
_MODALS = frozenset(("can", "may", "should", "must"))


def asks_otherwise(ours: Reading, theirs: Reading) -> bool:
    if not ours.asks or not theirs.asks:
        # `I want to cancel it` asks how, and `Capital of France` asks what. `Cancel it` asks for the deed.
        silent, asks = theirs if ours.asks else ours, ours.asks | theirs.asks
        if asks == {"whether"}:
            return not (
                silent.plain.startswith("can you ")
                and any(
                    term.voice == "passive" and term.word == silent.terms[0].word
                    for term in ours.terms + theirs.terms
                )
            )
        return not asks <= {"what", "how"} or ("how" in asks and "i" not in silent.plain.split())
    differing = ours.asks ^ theirs.asks
    if "how" in ours.asks and (ours.terms[0].word in _AMOUNTS) != (theirs.terms[0].word in _AMOUNTS):
        return all(one.plain.startswith("how ") for one in (ours, theirs)) or bool(differing)
    if differing == {"how", "where"}:
        return not ours.terms or ours.terms[0].word not in _FINDING
    if differing == {"how", "whether"}:
        return "somehow" not in ours.marks | theirs.marks
    return bool(differing)


def in_another_mood(ours: Reading, theirs: Reading) -> bool:
    differing = ours.marks ^ theirs.marks
    return (
        set(ours.pasts).isdisjoint(theirs.pasts)
        or not differing.isdisjoint(("or", "we"))
        or ("whose" in differing and bool(ours.persons or theirs.persons))
        or {"perfect", "being"} <= differing
        or ("there" in differing and _asks_if_it_is(ours, theirs))
        or (not differing.isdisjoint(("still", "being")) and not ours.asks.isdisjoint(("whether", "why")))
        or ("would" in differing and ours.pasts.start != theirs.pasts.start)
        or ("perfect" in differing and not differing.isdisjoint(_NOT_YET))
        or (
            "agent" in differing
            and all(any(t.voice == "passive" for t in one.terms) for one in (ours, theirs))
        )
        or ({"will", "present"} <= differing and not _is_under_way(ours, theirs))
        or ("will" in differing and "can" in differing)
        or {"still", "yet"} <= differing
        or _has_another_modal(ours, theirs)
    )


def _asks_if_it_is(ours: Reading, theirs: Reading) -> bool:
    """`Is it safe?` and `Is there a safe?`."""
    openings = {tuple(one.plain.split()[:2]) for one in (ours, theirs)}
    return openings == {("is", "it"), ("is", "there")} and not (ours.terms[0].person and theirs.terms[0].person)


def has_another_aspect(found: Alignment) -> bool:
    """`is dying` and `has died`, `worked` and `will work`, `is a sequel` and `has a sequel`."""
    differing = found.ours.marks ^ found.theirs.marks
    marks = found.ours.marks | found.theirs.marks
    is_plain = not found.our_rest and not found.their_rest and order.keeps_order(found.pairs)
    is_whole = [term.role for term in found.ours.terms] == [term.role for term in found.theirs.terms]
    if is_plain and is_whole and {"having", "present"} <= differing and "there" not in marks:
        return True
    for side in (found, found.reversed()):
        for one, other in side.terms():
            if one.written.endswith("ing") and one.link in ("be", "if") and not one.article and not one.role:
                theirs_only = side.theirs.marks - side.ours.marks
                if one.link == "if" and "perfect" in theirs_only:
                    return True
                if "can" in theirs_only and not other.written.endswith("ing") and "present" in side.ours.marks - side.theirs.marks:
                    return True
            if one.voice != "participle" or other.voice or one.link not in ("be", "if") or one.article:
                continue
            is_ahead = not (side.theirs.marks - side.ours.marks).isdisjoint(("will", "intending"))
            if is_ahead or (other.written.endswith("ing") and other.link == "be" and "perfect" in differing):
                return True
    return False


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
    if "whether" in ours.asks or "whether" in theirs.asks or "what" in ours.asks:
        modals = [frozenset("can" if modal == "may" else modal for modal in each) for each in modals]
    differing = modals[0] ^ modals[1]
    if not differing:
        return False
    is_soft = (
        "can" not in differing
        and ours.words == theirs.words
        and any("need to" in one.plain for one in (ours, theirs))
    )
    if is_soft and "whether" not in ours.asks:
        return False
    if ours.asks == theirs.asks == {"whether"} or not (ours.asks or theirs.asks):
        return True
    if differing <= {"should", "must", "may"} and not all(_has_doer(one) for one in (ours, theirs)):
        return True
    if "intending" in ours.marks ^ theirs.marks and "must" in differing:
        return True
    if not ours.words.isdisjoint(_COUNTS if differing == {"should"} else _LONG if differing == {"must"} else ()):
        return not all(modals)
    is_exact = not ours.words.isdisjoint(_AMOUNTS) or "when" in ours.asks
    if len(differing) > 1:
        return is_exact or not ours.asks & {"how", "where"}
    return (is_exact and "can" in differing) or ("why" in ours.asks and "can" not in differing)
