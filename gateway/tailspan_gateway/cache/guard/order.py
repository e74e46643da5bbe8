"""Whether the words that two texts share have traded places. Moving a phrase is harmless."""

import re
from itertools import combinations, pairwise

from tailspan_gateway.cache.guard import grammar, vocabulary
from tailspan_gateway.cache.guard.alignment import Alignment, Pair, in_order
from tailspan_gateway.cache.guard.parser import Term, is_adverb
from tailspan_gateway.cache.guard.reading import Reading, is_number
from tailspan_gateway.cache.guard.vocabulary import meanings

SCOPED = vocabulary.NEGATIONS | meanings("only almost nearly even")
_FLOATING = SCOPED | meanings(
    "now up out off down back away stepwise anymore online together again already always often ever per "
    "first fast faster"
)
# `How much is X?` and `Is it safe to X?` put these first, and other wordings put them last.
_FRONTED = meanings(
    "cost purpose called best safe worth possible available affect difference size height depth"
)
_RESHAPING = re.compile(r"(?:ing|ion|ment|[eo]r|al|ed)s?$")
_INSTITUTIONS = meanings(
    "university college bank"
)  # `Washington University` is not the `University of Washington`
_LISTING = ("and", "or", ".")
# These verbs say the same with no one doing it: `it was shipped`, `it shipped`.
_SELF_ACTING = meanings(
    "form change ship expire open close renew process start end load sync break freeze cook melt stop "
    "increase decrease develop grow spread crack release keep connect install reset print "
    "disconnect update sprout"
)


def has_swap(found: Alignment) -> bool:
    if found.keeps_order():
        return "agent" in found.ours.marks ^ found.theirs.marks
    if "then" in found.ours.marks | found.theirs.marks or found.ours.formula:
        return True
    return any(_has_swap(side) for side in found.sides())


def has_reversed_direction(ours: Reading, theirs: Reading) -> bool:
    def ends(reading: Reading, role: str) -> set[str]:
        return {term.word for term in reading.terms if grammar.ROLES.get(term.role) == role}

    our_to, our_from, their_to, their_from = (
        ends(one, role) for one in (ours, theirs) for role in ("to", "from")
    )
    return bool(
        (our_to - our_from) & (their_from - their_to) or (our_from - our_to) & (their_to - their_from)
    )


def has_other_doer(found: Alignment) -> bool:
    """Where our verb is passive and theirs is not, the two parties must have changed sides."""
    ours, theirs = found.ours.terms, found.theirs.terms
    place_of = dict(found.pairs)
    for here, there in found.pairs:
        one, other = ours[here], theirs[there]
        if (
            one.voice != "passive"
            or other.voice == "passive"
            or other.article
            or other.role not in ("", "to")
            or (one.word != other.word and one.link == other.link)
        ):
            continue
        agent = next((at for at in range(here + 1, len(ours)) if ours[at].role == "by"), None)
        if agent is not None and place_of.get(agent, -1) > there and theirs[place_of[agent]].role != "by":
            return True
        same_subject = one.person == other.person and (
            bool(one.person) or place_of.get(_subject(ours, here)) == _subject(theirs, there)
        )
        if same_subject and (agent is not None or one.person or one.word not in _SELF_ACTING):
            return True
        doer = next((at for at, to in found.pairs if to == there - 1 and at > here), None)
        if doer is not None and ours[doer].role in ("of", "to", "for", "from") and agent is None:
            return True
        # `If my flight is cancelled` does not say that I do it, but `How is it cancelled?` asks how I would.
        is_told = other.voice == "participle" or other.link == "if"
        if other.person == "i" and agent is None and is_told:
            return True
    return False


def _subject(terms: tuple[Term, ...], verb: int) -> int:
    return verb - 2 if verb > 1 and terms[verb - 1].word in vocabulary.NEGATIONS else verb - 1


def _has_swap(found: Alignment) -> bool:
    ours, theirs = found.ours.terms, found.theirs.terms
    rates = [place + 1 for place, term in enumerate(ours) if term.word == "per"]
    floating = {
        (here, there)
        for here, there in found.pairs
        if (
            (floats(ours[here]) or floats(theirs[there]))
            and not (_is_attribute(ours[here]) or _is_attribute(theirs[there]))
        )
        or (rates == [here] and ours[here].word in vocabulary.PERIODS)
    }
    if _changes_clause(found, floating):
        return True
    pairs = [pair for pair in found.pairs if pair not in floating and not _is_fronted(found, pair)]
    if in_order(pairs):
        return False
    if (
        _trade_across_a_link(found, pairs)
        or _modifies_another(found, pairs)
        or _trade_a_preposition(found, pairs)
    ):
        return True
    turned = [
        pair for pair in pairs if (ours[pair[0]].voice == "passive") != (theirs[pair[1]].voice == "passive")
    ]
    if not turned:
        asks_for_the_other_party = "object" in found.ours.marks ^ found.theirs.marks
        return asks_for_the_other_party or _trade_around_a_third(found, pairs)
    return any(
        _trade_around_a_passive(found, pairs, here) for here, _ in turned if ours[here].voice == "passive"
    )


def _is_fronted(found: Alignment, pair: Pair) -> bool:
    one, other = found.ours.terms[pair[0]], found.theirs.terms[pair[1]]
    return one.word in _FRONTED and not all(pair) and "and" not in (one.link, other.link)


def floats(term: Term) -> bool:
    return (term.word in _FLOATING or is_adverb(term.written)) and not (term.role or _is_attribute(term))


def _is_attribute(term: Term) -> bool:
    return bool(term.article) and term.written == "online"


def _changes_clause(found: Alignment, floating: set[Pair]) -> bool:
    """An adverb may move within its clause."""
    clauses = [(one.clause, other.clause) for one, other in found.terms()]
    ours, theirs = zip(*clauses, strict=True)
    return any(
        clauses.count(both) == 1 and ours.count(both[0]) > 1 and theirs.count(both[1]) > 1
        for pair, both in zip(found.pairs, clauses, strict=True)
        if pair in floating
    )


def _trade_around_a_third(found: Alignment, pairs: list[Pair]) -> bool:
    """`dog bites man`. A list has no order."""
    order = [there for _, there in pairs]
    return any(
        max(order[:at]) > there > min(order[at + 1 :])
        and not (_is_listed(found.ours, here) and _is_listed(found.theirs, there))
        for at, (here, there) in enumerate(pairs[1:-1], 1)
    )


def _is_listed(reading: Reading, place: int) -> bool:
    return all(term.link in _LISTING for term in reading.terms[place : place + 2])


def _trade_a_preposition(found: Alignment, pairs: list[Pair]) -> bool:
    """`tests for a function` and `a function with tests`: each text puts the other one in a phrase."""
    roles = [(found.ours.role_of(here), found.theirs.role_of(there)) for here, there in pairs]
    return any(
        later[1] < earlier[1] and _are_traded(first, second)
        for (earlier, first), (later, second) in combinations(zip(pairs, roles, strict=True), 2)
    )


def _are_traded(first: tuple[str, str], second: tuple[str, str]) -> bool:
    if first[0] == first[1] or second[0] == second[1] or not (first[1] and second[0]):
        return False
    if first[1] == second[0] in grammar.PARTIES:
        return True
    is_bare = not first[0] and not second[1]
    return is_bare and (first[1] == second[0] == "at" or {first[1], second[0]} <= grammar.PARTIES)


def _trade_around_a_passive(found: Alignment, pairs: list[Pair], verb: int) -> bool:
    """Our passive turns its subject and its agent round, but each of them stays whole."""
    terms = found.ours.terms
    agent = next((at for at in range(verb + 1, len(terms)) if terms[at].role == "by"), len(terms))
    subject = [pair for pair in pairs if pair[0] < verb and terms[pair[0]].clause == terms[verb].clause]
    doer = [pair for pair in pairs if pair[0] >= agent]
    rest = [pair for pair in pairs if pair not in subject and pair not in doer]
    places = [there for _, there in subject]
    if places and sum(min(places) < there < max(places) for here, there in rest if here != verb):
        return True
    return any(_trade_around_a_third(found, part) for part in (subject, doer, rest))


def _trade_across_a_link(found: Alignment, pairs: list[Pair]) -> bool:
    """`milk chocolate`, `from Oslo to Rome`, `my cousin's father`: one link joins the two the other way."""
    ours, theirs = found.ours.terms, found.theirs.terms
    order = [there for _, there in pairs]
    our_place = {there: at for at, there in enumerate(order)}
    their_order = sorted(order)
    for (_, before), (here, there) in pairwise(pairs):
        if there > before:
            continue
        # `before` ends the phrase that now comes second: find the term that opens it.
        opener = their_order.index(before)
        while our_place[their_order[opener - 1]] == our_place[their_order[opener]] - 1:
            opener -= 1
        one, other = ours[here], theirs[their_order[opener]]
        links = {_kind_of_link(one), _kind_of_link(other)}
        if links == {"", "of"} and {one.word, other.word} <= found.ours.names & _INSTITUTIONS.union(
            [one.word]
        ):
            return True
        is_a_time = (one.word in vocabulary.DATES) != (
            other.word in vocabulary.DATES
        ) and one.role != other.role
        if (
            len(links) == 1
            and links.isdisjoint(_LISTING)
            and not is_a_time
            and not _is_reshaped(found, (here, there), before)
        ):
            return True
    return False


def _kind_of_link(term: Term) -> str:
    return "" if term.link == "the" else grammar.ROLES.get(term.link, term.link)


def _is_reshaped(found: Alignment, later: Pair, earlier: int) -> bool:
    """`validate a form` for `form validation`, or `code 403` for `403 code`."""
    first = next(pair for pair in found.pairs if pair[1] == earlier)
    both = [(found.ours.terms[here], found.theirs.terms[there]) for here, there in (first, later)]
    if both[1][0].link == both[0][1].link == "the":  # `delete the empty files`, `empty the deleted files`
        return False
    if sum(is_number(one.word) for one, _ in both) == 1 and not both[1][0].link:
        return True
    return any(
        (one.voice == "passive") != (other.voice == "passive")
        or (one.written != other.written and _ending(one) != _ending(other))
        for one, other in both
    )


def _ending(term: Term) -> str:
    found = _RESHAPING.search(term.written)
    return found[0].rstrip("s") if found else ""


def _modifies_another(found: Alignment, pairs: list[Pair]) -> bool:
    """`a cheap hotel near a beach` and `a hotel near a cheap beach`."""
    place_of = dict(pairs)
    for here, there in pairs:
        ours, theirs = _heads(found.ours, here), _heads(found.theirs, there)
        moved = any(place_of.get(head, there) < there for head in ours)
        if moved and theirs and set(theirs).isdisjoint(map(place_of.get, ours)):
            return True
    return False


def _heads(reading: Reading, place: int) -> range:
    """The places of the words that this one is put in front of, as in `large drink` or `neighbour's tree`."""
    end = place + 1
    while (
        end < len(reading.terms)
        and reading.terms[end].link in ("", "'s")
        and not floats(reading.terms[end])
        and reading.terms[end].written != "stopped"
    ):
        end += 1
    return range(place + 1, end)
