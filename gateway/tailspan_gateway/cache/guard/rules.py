"""The guard's two verdicts. Each gives the reason to refuse a match, or nothing."""

from collections import Counter
from collections.abc import Set

from tailspan_gateway.cache.guard import structure, vocabulary
from tailspan_gateway.cache.guard.reading import Reading

_MOSTLY = 0.75
_AMOUNTS = frozenset(map(vocabulary.meaning, ("much", "many", "long", "often")))


def strict_objection(ours: Reading, theirs: Reading) -> str | None:
    """Whatever differs must be known to be harmless: a filler, an inflection, a synonym or a moved phrase."""
    if objection := factual_objection(ours, theirs):
        return objection
    if ours.plain == theirs.plain:
        return None
    if (
        Counter(term.word for term in ours.terms) != Counter(term.word for term in theirs.terms)
        or not ours.terms
    ):
        return "wording"
    if _asks_otherwise(ours, theirs):
        return "question"
    if _in_another_mood(ours, theirs):
        return "tense"
    if ours.pronouns and theirs.pronouns and not _one_starts_the_other(ours.pronouns, theirs.pronouns):
        return "roles"
    if structure.has_other_roles(ours, theirs):
        return "roles"
    return "negation" if structure.has_other_scope(ours, theirs) else None


def factual_objection(ours: Reading, theirs: Reading) -> str | None:
    """The wording may differ, but no fact in it."""
    if ours.verbatim != theirs.verbatim:
        return "quotation"
    if any(one != other and one.lower() == other.lower() for one in ours.cased for other in theirs.cased):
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
    return "roles" if swapped else None


def has_opposites(ours: Set[str], theirs: Set[str]) -> bool:
    only_ours, only_theirs = ours - theirs, theirs - ours
    return any(not only_theirs.isdisjoint(vocabulary.opposites(word)) for word in only_ours) or any(
        not only_ours.isdisjoint(vocabulary.opposites(word)) for word in only_theirs
    )


def substitute(ours: Reading, theirs: Reading) -> str | None:
    """Our word, where the texts are alike but for one word in the place of another: `gold` for `silver`."""
    if len(ours.terms) != len(theirs.terms) or len(ours.terms) < 2:
        return None
    changed = [
        one.word for one, other in zip(ours.terms, theirs.terms, strict=True) if one.word != other.word
    ]
    return changed[0] if len(changed) == 1 else None


def _asks_otherwise(ours: Reading, theirs: Reading) -> bool:
    if not ours.asks or not theirs.asks:
        # `Reset my password` asks how, and `Capital of France` asks what.
        return not (ours.asks | theirs.asks) <= {"what", "how"}
    return ours.asks != theirs.asks


def _in_another_mood(ours: Reading, theirs: Reading) -> bool:
    differing = ours.moods ^ theirs.moods
    if "past" in differing or "or" in differing or {"future", "present"} <= differing:
        return True
    if "can" not in differing:
        return False
    # `Where can I pay?` is `Where do I pay?`, but `Can I pay?` is not `Do I pay?`, nor is `How much can I pay?`.
    amounts = not ours.words.isdisjoint(_AMOUNTS)
    return amounts or ours.asks == theirs.asks == {"whether"} or bool(differing & {"future", "present"})


def _one_starts_the_other(ours: tuple[str, ...], theirs: tuple[str, ...]) -> bool:
    return ours[: len(theirs)] == theirs[: len(ours)]
