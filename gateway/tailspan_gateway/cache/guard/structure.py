"""Whether the words that two texts share play the same parts in both."""

import re
from itertools import pairwise, zip_longest

from tailspan_gateway.cache.guard import grammar, order, prepositions, vocabulary
from tailspan_gateway.cache.guard.alignment import Alignment
from tailspan_gateway.cache.guard.reading import Reading, is_number
from tailspan_gateway.cache.guard.vocabulary import meanings

_INVERTED = re.compile(rf"(?:(?:why|what|how) )?(?:{'|'.join(grammar.AUXILIARIES)}) not ")
_SAME_POINTERS = grammar.pairs(
    "a/an a/any an/any a/my an/my the/my the/your some/any some/the do/does is/are has/is his/its"
)
_CONJUNCTIONS = frozenset(grammar.CONJUNCTIONS.values())
_SAME_LINKS = grammar.pairs("./and ./but but/if")
_FOR_A_CONDITION = grammar.words("during with for to at")  # `while pregnant`, `during pregnancy`
_RELATIVES = grammar.words("that which who")
_POINTERS = grammar.DETERMINERS.union(grammar.OWNERS)
_TENSES = grammar.words("do does did am is are was were has have had")
# With an article or an `s`, each of these is another thing.
_MASS_NOUNS = grammar.words(
    "damage glass iron room paper space time good arm custom wood light chicken experience interest "
    "content saving manner spirit ground premise fish cold safe fine lead fruit hair"
)
_SCOPED = order.SCOPED | meanings("every each all")
_ALWAYS_MANY = meanings("difference origin cause effect benefit result")


def has_other_roles(found: Alignment) -> bool:
    if order.has_other_doer(found) or order.has_other_doer(found.reversed()):
        return True
    for here, there in found.pairs:
        one, other = found.ours.terms[here], found.theirs.terms[there]
        if _is_another_thing(found, here, there) or not prepositions.agree(found, here, there):
            return True
        follows_number = here and is_number(found.ours.terms[here - 1].word)
        if (
            follows_number
            and one.link != other.link
            and (found.keeps_order() or "and" not in (one.link, other.link))
            and (is_number(one.word) or one.word in vocabulary.UNITS)
        ):
            return True
    return (
        _has_other_condition(found)
        or _has_another_conjunction(found)
        or _has_only_another_form_word(found)
        or prepositions.strands_another(found)
        or prepositions.are_traded(found)
    )


def has_other_scope(found: Alignment) -> bool:
    """Whether `not`, `every` or `only` applies to another word, or is all that has moved."""
    ours, theirs = found.ours, found.theirs
    one, other = (reading.plain.replace("not ", "") for reading in (ours, theirs))
    if one == other and ours.plain != theirs.plain and not ours.asks:
        return True
    if any(one.written == "only" and {one.person, other.person} == {"", "i"} for one, other in found.terms()):
        return True
    place_of = dict(found.pairs)
    return any(
        {place_of[at] if at >= 0 else at for at in _governed(ours, here, set(place_of))}.isdisjoint(
            _governed(theirs, there, set(place_of.values()))
        )
        for here, there in found.pairs
        if ours.terms[here].word in _SCOPED
    )


def _is_another_thing(found: Alignment, here: int, there: int) -> bool:
    """`my message` and `my messages`, `iron` and `an iron`, `a moon` and `the Moon`."""
    one, other = found.ours.terms[here], found.theirs.terms[there]
    articles = found.ours.opener(here).article, found.theirs.opener(there).article
    if "any" in articles and not set(articles).isdisjoint(("i", "the", "this")):
        return True
    last = _ends_phrase(found.ours, here) and _ends_phrase(found.theirs, there)
    counted = one.plural != other.plural or (last and {one.article, other.article} == {"", "a"})
    if counted and not _MASS_NOUNS.isdisjoint((one.written, other.written)):
        return True
    if not last:
        return False
    if one.word in found.ours.names ^ found.theirs.names and {one.article, other.article} == {"a", "the"}:
        return True
    shorter, longer = sorted((one.written, other.written))
    is_counted = f"{shorter}s" == longer or (one.plural != other.plural and one.word == other.word)
    if not is_counted or one.word in _ALWAYS_MANY:
        return False
    if one.word in vocabulary.DATES and found.ours.asks <= {"how"}:
        return True
    may_be_a_verb = "do" in found.ours.marks ^ found.theirs.marks and not (one.link and other.link)
    if may_be_a_verb or any(term.written.endswith(("ing", "ed")) for term in (one, other)):
        return False
    # `a cat` and `cats` are both any cat, unless the question is how many one may have.
    permits = "can" in found.ours.marks and "whether" in found.ours.asks and found.ours.terms[0].person == "i"
    if "a" in articles:
        is_ordered = not found.ours.asks and not found.ours.persons and here <= 2  # `Write a poem`
        return permits or is_ordered or one.word in vocabulary.PERIODS or set(articles) != {"", "a"}
    return "" not in articles


def _ends_phrase(reading: Reading, place: int) -> bool:
    return all(term.link or term.voice for term in reading.terms[place + 1 : place + 2])


def _has_other_condition(found: Alignment) -> bool:
    conditional = [
        {term.clause for term in one.terms if term.link == "if"} for one in (found.ours, found.theirs)
    ]
    sides = {(one.clause in conditional[0], other.clause in conditional[1]) for one, other in found.terms()}
    is_object = any(
        ({one.link, other.link} == {"if", "the"} and found.ours.terms[here - 1].person)
        or ({one.link, other.link} == {"if", ""} and here and found.keeps_order())
        for (here, _), (one, other) in zip(found.pairs, found.terms(), strict=True)
    )
    is_an_aim = "aim" in found.ours.marks ^ found.theirs.marks and bool(conditional[0]) != bool(
        conditional[1]
    )
    return is_object or is_an_aim or _has_aim_for_a_relative(found) or {(True, False), (False, True)} <= sides


def _has_aim_for_a_relative(found: Alignment) -> bool:
    """`a door that closes` and `a door so that it closes`."""
    return any(
        "aim" in side.ours.marks - side.theirs.marks
        and not _RELATIVES.isdisjoint(side.theirs.plain.split()[1:])
        for side in found.sides()
    )


def _has_another_conjunction(found: Alignment) -> bool:
    """`a fan and a window` and `a fan with a window`, or `I stop and it hurts` and `I stop when it hurts`."""
    for (before, earlier), (here, there) in pairwise(found.pairs):
        one, other = found.ours.terms[here], found.theirs.terms[there]
        links = frozenset((one.link, other.link))
        if (before + 1, earlier + 1) != (here, there) or len(links) == 1 or links.isdisjoint(_CONJUNCTIONS):
            continue
        is_recast = one.written != other.written or one.person != other.person or is_number(one.word)
        is_plain = one.word in vocabulary.NEGATIONS or links in _SAME_LINKS
        if not (is_plain or (is_recast and "if" in links and not links.isdisjoint(_FOR_A_CONDITION))):
            return True
    return False


def _has_only_another_form_word(found: Alignment) -> bool:
    """In a rewording, `on` may stand for `in`, or `a` for `the`. As the only change, it is the point."""
    both = zip_longest(found.ours.plain.split(), found.theirs.plain.split())
    changes = [frozenset(pair) for pair in both if pair[0] != pair[1]]
    if len(changes) != 1 or changes[0] in _SAME_POINTERS:
        return False
    if changes[0] <= grammar.ROLES.keys():
        is_last = found.ours.plain.rpartition(" ")[2] in changes[0]
        return is_last or not prepositions.is_harmless_alone(found, changes[0])
    if changes[0] <= _RELATIVES:  # `the owner of a dog who barks`
        return "who" in changes[0] and " of " in found.ours.plain
    return changes[0] <= _POINTERS or changes[0] <= _TENSES or changes[0] == {"may", "might"}


def _governed(reading: Reading, place: int, paired: set[int]) -> set[int]:
    """The next term; in `Why isn't my card working?`, where the subject comes between, any of the clause."""
    clause = reading.terms[place].clause
    rest = [at for at in sorted(paired) if at > place and reading.terms[at].clause == clause]
    rest = [at for at in rest if reading.terms[at].written not in ("anymore", "automatically")]
    inverted = place == 0 and _INVERTED.match(reading.plain)
    return set(rest if inverted else rest[:1]) or {-1}
