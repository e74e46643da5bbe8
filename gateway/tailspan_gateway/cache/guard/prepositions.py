"""When one preposition, or none, says the same as another."""

from tailspan_gateway.cache.guard import grammar, phrases, vocabulary
from tailspan_gateway.cache.guard.alignment import Alignment
from tailspan_gateway.cache.guard.parser import Term
from tailspan_gateway.cache.guard.reading import Reading, is_number
from tailspan_gateway.cache.guard.vocabulary import meanings

_INTERCHANGEABLE_ROLES = grammar.pairs("/at /of /to /about at/of at/for with/by")
_ROLES_OF_FIGURES = grammar.pairs("/at /of /for at/of at/during /during /with")
_SAME_PREPOSITIONS = grammar.pairs(
    "to/into to/onto with/using with/via using/via using/through via/through by/via by/through by/using "
    "about/regarding about/on of/for of/in in/during at/during on/during in/at"
)
# After these words, either preposition of the pair says the same.
_ROLES_AFTER = {
    frozenset(roles.split("/")): meanings(governors)
    for roles, governors in {
        "to/with": "connect pair sync talk compare share integrate",
        "at/to": "deploy mirror cast arrive point add put embed insert convert boot save translate "
        "upload sew install plug login post pour",
        "to/for": "discount message exchange contagious limit tips explain wear invitation answer solution "
        "alternative key guide note toxic safe bring important apply add",
        "of/from": "delete made create die benefit payout free copy result independence",
        "to/as": "export save format",
        "for/as": "use",
        "at/about": "poem essay story article book report speech post paper information question opinion",
        "at/as": "export save download",
        "of/by": "scared afraid book novel poem",
        "at/from": "uninstall cell extract command line terminal work start delete download get buy order "
        "release disappear",
        "at/by": "split pay cover sort filter",
        "at/with": "write use help problem pay plot build create",
        "at/for": "tip advice ideas policy limit discount deal rules warranty setup enable",
        "for/about": "reminder tip advice ideas alert doctor",
        "with/": "help pay start come",
        "from/": "convert redirect prevent change",
        "at": "float embed stuck",
        "as/": "consider play",
    }.items()
}
_TRAVELLING = meanings("speed travel")
_EITHER_WAY = meanings(
    "cause equal near nearest meet visit wait last stay all half both outside inside off out"
)
_ONE_PREPOSITION = grammar.pairs(
    "to/onto through/using via/using with/using about/regarding about/concerning"
)
# What follows these words is another thing with another preposition, or with none.
_TURNING = meanings(
    "afraid scared frightened fear angry mad sorry happy proud jealous ashamed responsible anxious worried "
    "concerned tired sick good bad known famous impression picture photo drawing painting portrait love care "
    "learn know hear think dream believe read teach ask talk speak agree argue fight shout laugh look shoot "
    "stand vote account answer attend deal succeed report call"
)
_TAKES_FOR = meanings("search look pay apply work ask save")


def agree(found: Alignment, here: int, there: int) -> bool:
    ours, theirs = found.ours, found.theirs
    one, other = ours.terms[here], theirs.terms[there]
    if one.role == other.role or {one.role, other.role} == {"to", "into"}:
        return True
    if phrases.is_put_in_front(found, here, there) or phrases.is_put_in_front(found.reversed(), there, here):
        return True
    if (
        "." in (one.link, other.link)
        and ours.role_of(here, listed=True) == theirs.role_of(there, listed=True)
        and not found.keeps_order()
    ):
        return True
    if _turns_on_it(found, here, there) or _splits_a_compound(found, here, there):
        return False
    classes = frozenset((ours.role_of(here), theirs.role_of(there)))
    if len(classes) == 1 and not (one.role and other.role):
        return True
    if classes == {"", "by"} and found.crossing(here, there) and _is_an_agent(found, here, there):
        return True
    is_a_date = one.word in vocabulary.DATES and ours.end_of_phrase(here) == here + 1
    if (is_number(one.word) and one.word not in ours.names) or is_a_date:
        return _agree_before_a_figure(ours, here, _classes(one, other))
    return len(classes) == 1 or _agree_across_classes(found, here, there, classes)


def _turns_on_it(found: Alignment, here: int, there: int) -> bool:
    """`afraid of` and `afraid for`, or `learn` and `learn about`."""
    if (here - 1, there - 1) not in found.pairs or found.ours.terms[here - 1].word not in _TURNING:
        return False
    one, other = found.ours.terms[here], found.theirs.terms[there]
    is_listed = found.ours.terms[here - 1].word in _ROLES_AFTER.get(_classes(one, other), ())
    return not is_listed and {one.role, other.role} not in _ONE_PREPOSITION


def _splits_a_compound(found: Alignment, here: int, there: int) -> bool:
    """`a water bottle` and `water in a bottle`."""
    if (here - 1, there - 1) not in found.pairs:
        return False
    sides = ((found.ours, here), (found.theirs, there))
    return any(
        not one.terms[at].link
        and (one.opener(at).article or grammar.ROLES.get(one.opener(at).role, "to") != "to")
        and not (is_number(one.terms[at].word) or is_number(one.terms[at - 1].word))
        and other.terms[to].role
        and other.terms[to].article
        for (one, at), (other, to) in (sides, sides[::-1])
    )


def _is_an_agent(found: Alignment, here: int, there: int) -> bool:
    before = found.ours.terms[here - 1], found.theirs.terms[there - 1]
    return found.ours.terms[here].article == "the" and any(term.voice == "passive" for term in before)


def are_traded(found: Alignment) -> bool:
    """`a hole for a pipe in tile` and `a hole in a pipe for tile`."""
    changed = {
        (grammar.ROLES[one.role], grammar.ROLES[other.role])
        for one, other in found.terms()
        if one.role and other.role
    }
    return found.keeps_order() and any(one != other and (other, one) in changed for one, other in changed)


def _classes(one: Term, other: Term) -> frozenset[str]:
    return frozenset(grammar.ROLES.get(term.role, "") for term in (one, other))


def _agree_before_a_figure(ours: Reading, here: int, direct: frozenset[str]) -> bool:
    if direct == {"", "for"} and any(
        term.written in ("before", "after") for term in ours.terms[here : here + 3]
    ):
        return False  # `for two days after`
    return (
        direct in _ROLES_OF_FIGURES
        or direct == {"with"}
        or (len(direct) == 1 and ours.terms[here].word in vocabulary.DATES)
    )


def _agree_across_classes(found: Alignment, here: int, there: int, classes: frozenset[str]) -> bool:
    ours, theirs = found.ours, found.theirs
    one, other = ours.terms[here], theirs.terms[there]
    direct = _classes(one, other)
    before = {
        term.word for reading, place in ((ours, here), (theirs, there)) for term in reading.terms[:place]
    }
    if {one.role, other.role} == {"in", "through"} and not before.isdisjoint(_TRAVELLING):
        return True
    if "through" in (one.role, other.role) and one.role and other.role:
        return {one.role, other.role} in _SAME_PREPOSITIONS
    if not before.isdisjoint(_ROLES_AFTER.get(classes, ())):
        return True
    if "" in direct and _holder_is_held(found, here, there):
        return False
    if "" in direct and _is_recast(found, here, there):
        return True
    if one.word in ours.names | theirs.names and ("to" in classes or classes == {"at", "with"}):
        return "to" not in classes
    if "" in direct and _is_an_object(found, here, there):
        return False
    if classes in ({"to", "for"}, {"to", "of"}):
        return one.written.endswith("ing") != other.written.endswith("ing")
    if classes == {"at", "for"} and not _TAKES_FOR.isdisjoint(
        term.word for term in ours.terms[max(here - 3, 0) : here] if not term.plural
    ):
        return False
    if {one.role, other.role} in _SAME_PREPOSITIONS:
        return True
    return classes in _INTERCHANGEABLE_ROLES or direct in _INTERCHANGEABLE_ROLES


def _is_an_object(found: Alignment, here: int, there: int) -> bool:
    """`leave the office` and `leave for the office`: one verb, with and without a preposition."""
    if not (here and there):
        return False
    verb, one = found.ours.terms[here - 1 : here + 1]
    same, other = found.theirs.terms[there - 1 : there + 1]
    articles = (one.article, other.article)
    is_joined = {one.link, other.link} == {"", "of"} and "the" in articles  # `the first of the month`
    return verb.word == same.word and verb.word not in _EITHER_WAY and (is_joined or all(articles))


def _holder_is_held(found: Alignment, here: int, there: int) -> bool:
    """`Does the hotel have a casino?` and `Is there a hotel in the casino?`."""
    bare, placed = (found.theirs, found.ours) if found.ours.terms[here].role else (found.ours, found.theirs)
    is_in_place = (here - 1, there - 1) in found.pairs and not found.crossing(here, there)
    role = found.ours.terms[here].role or found.theirs.terms[there].role
    return (
        is_in_place and role != "with" and "having" in bare.marks - placed.marks and "there" in placed.marks
    )


def _is_recast(found: Alignment, here: int, there: int) -> bool:
    """A preposition goes when its phrase moves (`bank letter`) or a verb takes over (`use a VPN`)."""
    moved = bool(found.crossing(here, there))
    bare, place, rest = (
        (found.theirs, there, found.their_rest)
        if found.ours.terms[here].role
        else (found.ours, here, found.our_rest)
    )
    role = grammar.ROLES[found.ours.terms[here].role or found.theirs.terms[there].role]
    if (
        role == "with"
        and not moved
        and "having" in bare.marks
        and bare.terms[place].article
        and bare.opener(place - 1).article
    ):
        return False  # in `hit a man with a stick`, it need not be `a man who has a stick`
    return moved or place - 1 in rest or (bare.terms[place].link in ("be", "if") and role != "from")


def strands_another(found: Alignment) -> bool:
    """`Where is it sent to?` and `Where is it sent from?`, or `who owes me` and `who I owe to`."""
    for side in found.sides():
        one, other = side.ours, side.theirs
        placed = {grammar.ROLES.get(there.role) for here, there in side.terms() if here.role != there.role}
        unpaired = {grammar.ROLES.get(other.terms[at].role) for at in side.their_rest}
        said = other.stranded | placed | unpaired | ({"to"} if "where" in one.asks else set())
        if one.stranded & {"to", "from", "for", "with", "about"} - said:
            return True
        if one.stranded and other.stranded and one.stranded != other.stranded:
            return True
    return False


def is_harmless_alone(found: Alignment, change: frozenset[str]) -> bool:
    """Whether one of these prepositions may stand for the other in texts that are otherwise the same."""
    classes = frozenset(grammar.ROLES[word] for word in change)
    return (
        change in _SAME_PREPOSITIONS
        or any(one.role != other.role and one.word in found.ours.names for one, other in found.terms())
        or not found.ours.words.isdisjoint(_ROLES_AFTER.get(classes, ()))
    )
