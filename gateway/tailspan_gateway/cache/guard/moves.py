"""Whether a word that stands elsewhere in the other text has taken another part in it."""

from collections import Counter
from itertools import combinations, pairwise

from tailspan_gateway.cache.guard import order, phrases
from tailspan_gateway.cache.guard.alignment import Alignment, in_order
from tailspan_gateway.cache.guard.parser import RELATIONS
from tailspan_gateway.cache.guard.reading import Reading, is_number
from tailspan_gateway.cache.guard.vocabulary import meanings

_ORDERED = meanings("sort order index rank group partition sequence ratio coordinate key respectively")
_LISTING = (".", "and", "or")


def has_unknown_move(found: Alignment) -> bool:
    if any(phrases.has_another_owner(side) or _has_another_subject(side) for side in found.sides()):
        return True
    if found.keeps_order():
        return False
    either_way = (
        _has_ordered_list,
        _trade_repeated_words,
        _trade_adverbs,
        _trade_endings,
        _trade_main_verbs,
        _regroups,
    )
    one_way = (
        phrases.has_stray_phrase,
        _turns_its_object,
        _has_another_object,
        _relates_another,
        _has_another_sum,
        _ends_another_phrase,
        _does_what_was_done,
    )
    return any(rule(found) for rule in either_way) or any(
        rule(side) for side in found.sides() for rule in one_way
    )


def _has_another_subject(found: Alignment) -> bool:
    """`I lost my bag at the hotel` and `the hotel lost my bag`, or `Who do I pay?` and `Who pays?`."""
    our_place = {there: here for here, there in found.pairs}
    for here, there in found.pairs:
        one, other = found.ours.terms[here], found.theirs.terms[there]
        if not one.person or other.person or other.voice == "passive" or other.role or other.article:
            continue
        if order.floats(one) or one.word != other.word:
            continue
        is_told = one.voice == other.voice == "participle" and other.link == "be" and here and there
        if is_told and found.keeps_order() and found.theirs.terms[there - 1].followed_by != one.person:
            return True  # `a screen that cracked`, `a screen that I cracked`
        if here == there == 0 and "who" in found.theirs.asks:
            return True
        is_after_a_noun = other.link in ("", "be") and our_place.get(there - 1, -1) > here + (not other.link)
        if is_after_a_noun and one.voice != "passive" and one.word not in phrases.HOLDING:
            return True
    return False


def _turns_its_object(found: Alignment) -> bool:
    """`ask the interviewer` and `the interviewer will ask`."""
    our_place = {there: here for here, there in found.pairs}
    for here, there in found.pairs:
        one, other = found.ours.terms[here], found.theirs.terms[there]
        is_a_verb = not one.article and not one.written.endswith("ing")
        is_active = other.link == "be" and not (other.person or other.voice == "passive" or other.article)
        if is_a_verb and is_active and our_place.get(there - 1) in _object(found.ours, here):
            return True
    return False


def _has_another_object(found: Alignment) -> bool:
    """`stop a loop when an error comes` and `stop an error in a loop`."""
    place_of = dict(found.pairs)
    for here, there in found.pairs:
        verbs = found.ours.terms[here], found.theirs.terms[there]
        ours, theirs = _object(found.ours, here), _object(found.theirs, there)
        if not (ours and theirs and all(verb.person for verb in verbs)):
            continue
        has_receiver = any(
            term.role in ("to", "for") for one in (found.ours, found.theirs) for term in one.terms
        )
        if has_receiver and any(verb.word in phrases.GIVING for verb in verbs):
            continue
        is_listed = any(term.link in ("and", "or") for term in found.ours.terms[ours.stop : ours.stop + 1])
        if not is_listed and all(at in place_of and place_of[at] not in theirs for at in ours):
            return True
    return False


def _object(reading: Reading, verb: int) -> range:
    has_one = any(term.link == "the" for term in reading.terms[verb + 1 : verb + 2])
    return range(verb + 1, reading.end_of_phrase(verb + 1) if has_one else 0)


def _relates_another(found: Alignment) -> bool:
    """`fly after diving` and `dive after flying`."""
    place_of = dict(found.pairs)
    return any(
        (after := place_of.get(here + 1, there + 1)) < there
        or any(term.person for term in found.theirs.terms[there + 2 : after + 1])
        for here, there in found.pairs
        if found.ours.terms[here].written in RELATIONS
    )


def _has_another_sum(found: Alignment) -> bool:
    """`What percent of 80 is 20?` and `What is 20 percent of 80?`."""
    ours = found.ours
    return any(
        is_number(ours.terms[here].word)
        and ours.terms[here].link == "be"
        and ours.end_of_phrase(here) == here + 1
        for here, there in found.pairs
        if here and not there
    )


def _ends_another_phrase(found: Alignment) -> bool:
    """`a flight case for my guitar` and `a flight for my guitar case`."""
    ours, theirs = found.ours, found.theirs
    place_of = dict(found.pairs)
    return any(
        not (ours.terms[here].link or theirs.terms[there].link or order.floats(ours.terms[here]))
        and ours.opener(here).article
        and theirs.opener(there).role
        and place_of.get(here - 1, there) < there - 1
        and place_of.get(here + 1) == there - 1
        for here, there in found.pairs
    )


def _does_what_was_done(found: Alignment) -> bool:
    """`cooked rice` and `rice to cook`."""
    return any(
        found.ours.terms[here].voice == "participle"
        and (here + 1, there - 1) in found.pairs
        and not found.ours.terms[here + 1].link
        and found.theirs.terms[there].role == "to"
        for here, there in found.pairs
    )


def _trade_main_verbs(found: Alignment) -> bool:
    """`How do I set a timer to stop it?` and `How do I stop the timer that is set?`."""
    ours, theirs = found.ours.terms, found.theirs.terms
    firsts = [(here, there) for here, there in found.pairs if not (here and there)]
    return len(firsts) == 2 and all(
        terms[0].person
        and not (terms[0].article or order.floats(terms[0]))
        and terms[max(places)].clause == terms[0].clause
        for terms, places in zip((ours, theirs), zip(*firsts, strict=True), strict=True)
    )


def _has_ordered_list(found: Alignment) -> bool:
    """`sort by name and date`, `(x, y)`."""
    ours = found.ours
    is_ordered = not ours.words.isdisjoint(_ORDERED) or "bracket" in ours.marks & found.theirs.marks
    place_of = dict(found.pairs)
    return is_ordered and any(
        0 < (before := place_of.get(here - 1, -1)) - there <= 3
        and any(term.link in ("and", ".") for term in found.theirs.terms[there + 1 : before + 1])
        for here, there in found.pairs
        if ours.terms[here].link in ("and", ".")
    )


def _trade_repeated_words(found: Alignment) -> bool:
    """`Does deleting A delete B?`: with each `delete` beside its object, a phrase seems to have moved."""
    ours, theirs = found.ours.terms, found.theirs.terms
    return any(
        not found.ours.role_of(one[0])
        and all(term.voice != "passive" for at in (one, other) for term in (ours[at[0]], theirs[at[1]]))
        and not any(term.link in ("and", "or", "vs") for term in ours[one[0] + 1 : other[0] + 1])
        for one, other in combinations(found.pairs, 2)
        if other[1] < one[1] and ours[one[0]].word == ours[other[0]].word
    )


def _trade_endings(found: Alignment) -> bool:
    """`Does cancelling A delete B?` and `Does deleting B cancel A?`, or `store a charged battery`."""
    for ending in ("ing", "ed"):
        changed = [
            (there, one.written.endswith(ending))
            for (_, there), (one, other) in zip(found.pairs, found.terms(), strict=True)
            if one.written.endswith(ending) != other.written.endswith(ending)
        ]
        if any(later[0] < first[0] and first[1] != later[1] for first, later in combinations(changed, 2)):
            return True
    return False


def _trade_adverbs(found: Alignment) -> bool:
    """An adverb may move, but not to another verb, past another adverb, or in a trade of places."""
    ours = found.ours.terms
    for here, there in found.pairs:
        passed = found.crossing(here, there) if order.floats(ours[here]) else []
        for at, to in passed:
            is_a_verb = (
                ours[at].role == "to" and not ours[at].article and ours[at].word not in found.ours.names
            )
            is_an_adverb = order.floats(ours[at]) and ours[at].clause == ours[here].clause
            if (is_a_verb and here and there) or (is_an_adverb and min(abs(at - here), abs(to - there)) > 1):
                return True
        is_of_the_whole = {here, there} & {0} and any(
            "of" in (ours[at].role, found.theirs.terms[to].role) for at, to in passed
        )
        if not (in_order(passed) or is_of_the_whole or _is_turned(found)):
            return True
    return False


def _is_turned(found: Alignment) -> bool:
    ours, theirs = (any(term.role == "by" for term in one.terms) for one in (found.ours, found.theirs))
    return ours != theirs and found.changes_voice()


def _regroups(found: Alignment) -> bool:
    """Clauses may be joined, split or moved, but no word goes from one of them to another."""
    clauses = {
        (found.ours.terms[here].clause, found.theirs.terms[there].clause)
        for here, there in found.pairs
        if not (_is_item(found.ours, here) and _is_item(found.theirs, there))
    }
    ours, theirs = Counter(one for one, _ in clauses), Counter(other for _, other in clauses)
    return any(ours[one] > 1 and theirs[other] > 1 for one, other in clauses)


def _is_item(reading: Reading, place: int) -> bool:
    """Of a list such as `rice, beans and corn`."""
    links = [term.link for term in reading.terms if not term.person and term.link in _LISTING]
    is_list = any(one == "." for one, _ in pairwise(links))
    return is_list and any(term.link in _LISTING for term in reading.terms[max(place - 1, 0) : place + 3])
