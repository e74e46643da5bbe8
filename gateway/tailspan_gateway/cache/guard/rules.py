"""The guard's two verdicts. Each gives the reason to refuse a match, or nothing."""

from collections import Counter
from collections.abc import Set

from tailspan_gateway.cache.guard import structure, vocabulary
from tailspan_gateway.cache.guard.reading import Reading

_MOSTLY = 0.75
_AMOUNTS = frozenset(map(vocabulary.meaning, ("much", "many", "long", "often")))


def strict_objection(ours: Reading, theirs: Reading) -> str | None:
    """Whatever differs must be known to be harmless: a filler, an inflection, a synonym or a moved phrase."""
    if objection := _factual_objection(ours, theirs):
        return objection
    if ours.plain == theirs.plain:
        return None
    if not ours.terms or Counter(t.word for t in ours.terms) != Counter(t.word for t in theirs.terms):
        return "wording"
    if _asks_otherwise(ours, theirs):
        return "question"
    return _structural_objection(ours, theirs) or ("tense" if _in_another_mood(ours, theirs) else None)


def learned_objection(ours: Reading, theirs: Reading) -> str | None:
    """The wording may differ, but no fact in it. Where only small words differ, those are the point."""
    if objection := _factual_objection(ours, theirs):
        return objection
    differing = ours.words ^ theirs.words
    if not differing <= vocabulary.SMALL_WORDS:
        return None
    return _structural_objection(ours, theirs) or ("wording" if differing else strict_objection(ours, theirs))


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


def _factual_objection(ours: Reading, theirs: Reading) -> str | None:
    if ours.verbatim != theirs.verbatim:
        return "quotation"
    if any(theirs.spellings.get(word, written) != written for word, written in ours.spellings.items()):
        return "name"
    if not (ours.english and theirs.english):
        return None if ours.plain == theirs.plain else "language"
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
    swapped = structure.has_reversed_direction(ours, theirs) or (alike and structure.has_swap(ours, theirs))
    return "swap" if swapped else None


def _structural_objection(ours: Reading, theirs: Reading) -> str | None:
    if ours.pronouns[: len(theirs.pronouns)] != theirs.pronouns[: len(ours.pronouns)]:
        return "roles"
    if structure.has_other_roles(ours, theirs) or structure.has_only_another_form_word(ours, theirs):
        return "roles"
    return "scope" if structure.has_other_scope(ours, theirs) else None


def _asks_otherwise(ours: Reading, theirs: Reading) -> bool:
    if not ours.asks or not theirs.asks:
        # `I want to cancel it` asks how, and `Capital of France` asks what. `Cancel it` asks for the deed.
        silent, asks = theirs if ours.asks else ours, ours.asks | theirs.asks
        return not asks <= {"what", "how"} or ("how" in asks and "i" not in silent.plain.split())
    return ours.asks != theirs.asks


def _in_another_mood(ours: Reading, theirs: Reading) -> bool:
    differing = ours.moods ^ theirs.moods
    if (
        ours.past_clauses != theirs.past_clauses
        or differing & {"or", "being"}
        or ("still" in differing and "whether" in ours.asks)
        or {"future", "present"} <= differing
        or {"still", "yet"} <= differing
    ):
        return True
    if "can" not in differing:
        return False
    # `Where can I pay?` is `Where do I pay?`, but `How much can I pay?` is not `How much do I pay?`.
    amounts = not ours.words.isdisjoint(_AMOUNTS)
    return amounts or ours.asks == theirs.asks == {"whether"} or bool(differing & {"future", "present"})
