"""Whether a word that stands elsewhere in the other text got there in a way known to be harmless."""

from collections import Counter
from itertools import combinations, pairwise

from tailspan_gateway.cache.guard import grammar, order
from tailspan_gateway.cache.guard.alignment import Alignment
from tailspan_gateway.cache.guard.parser import RELATIONS, Term
from tailspan_gateway.cache.guard.reading import Reading, is_number
from tailspan_gateway.cache.guard.vocabulary import meanings

_HANDING_OVER = meanings(
    "give write send lend email text tell show teach pay buy make get offer draft bring feed read sell owe "
    "book find cook mail leave"
)
_HOLDING = meanings("include contain cover come offer use need")
_ORDERED = meanings("sort order index rank group partition sequence ratio coordinate key then respectively")
_BELONGING = ("of", "at", "for", "about", "during", "as")


def has_unknown_move(found: Alignment) -> bool:
    if any(_has_another_owner(side) or _has_another_subject(side) for side in (found, found.reversed())):
        return True
    if order.keeps_order(found.pairs):
        return False
    return (
        _has_ordered_list(found)
        or _trade_repeated_words(found)
        or _trade_adverbs(found)
        or _regroups(found)
        or _relates_another(found)
        or _has_another_object(found)
        or any(_leaves_its_phrase(side) or _turns_its_object(side) for side in (found, found.reversed()))
    )


def _has_another_owner(found: Alignment) -> bool:
    """`my colleague's shift` is `the shift of my colleague`, but not `ask my colleague to cover my shift`."""
    ours, theirs = found.ours, found.theirs
    place_of = dict(found.pairs)
    for here, there in found.pairs:
        owner = place_of.get(here - 1)
        if ours.terms[here].link != "'s" or owner is None:
            continue
        if owner < there:
            between = {term.link for term in theirs.terms[owner + 1 : there + 1]}
            if not between <= {"", "'s"} and "having" not in theirs.marks and not _moved(found, here, there):
                return True
            if not between <= {"", "'s", "be", "the"}:
                return True
        elif order.role_of(theirs, owner) not in (*_BELONGING, "from", "by"):
            return True
    return False


def _has_another_subject(found: Alignment) -> bool:
    """`I lost my bag at the hotel` and `the hotel lost my bag`, or `Who do I pay?` and `Who pays?`."""
    our_place = {there: here for here, there in found.pairs}
    for here, there in found.pairs:
        one, other = found.ours.terms[here], found.theirs.terms[there]
        if not one.person or other.person or other.voice == "passive" or other.role or other.article:
            continue
        if order.floats(one) or order.floats(other) or one.word != other.word:
            continue
        if here == there == 0 and "who" in found.theirs.asks:
            return True
        is_after_a_noun = other.link in ("", "be") and our_place.get(there - 1, -1) > here + (not other.link)
        if is_after_a_noun and one.voice != "passive" and one.word not in _HOLDING:
            return True
    return False


def _turns_its_object(found: Alignment) -> bool:
    """`ask the interviewer` and `the interviewer will ask`."""
    ours, theirs = found.ours.terms, found.theirs.terms
    our_place = {there: here for here, there in found.pairs}
    for here, there in found.pairs:
        verb, before = theirs[there], our_place.get(there - 1, -1)
        is_object = before in _object(found.ours, here)
        is_active = verb.link == "be" and not (verb.person or verb.voice == "passive" or verb.article)
        if is_object and is_active and not ours[here].article and not ours[here].written.endswith("ing"):
            return True
    return False


def _has_another_object(found: Alignment) -> bool:
    """`stop a loop when an error comes` and `stop an error in a loop`."""
    place_of = dict(found.pairs)
    for here, there in found.pairs:
        verbs = found.ours.terms[here], found.theirs.terms[there]
        if not all(verb.person and verb.word not in _HANDING_OVER for verb in verbs):
            continue
        ours, theirs = _object(found.ours, here), _object(found.theirs, there)
        if ours and theirs and all(at in place_of for at in ours) and set(theirs).isdisjoint(map(place_of.get, ours)):
            return not any(term.link in ("and", "or") for term in found.ours.terms[ours.stop : ours.stop + 1])
    return False


def _object(reading: Reading, verb: int) -> range:
    has_one = any(term.link == "the" for term in reading.terms[verb + 1 : verb + 2])
    return range(verb + 1, _end_of_phrase(reading, verb + 1) if has_one else 0)


def _relates_another(found: Alignment) -> bool:
    """`fly after diving` and `dive after flying`."""
    place_of = dict(found.pairs)
    return any(
        (after := place_of.get(here + 1, there + 1)) < there
        or any(term.person for term in found.theirs.terms[there + 2 : after + 1])
        for here, there in found.pairs
        if found.ours.terms[here].written in RELATIONS
    )


def _has_ordered_list(found: Alignment) -> bool:
    """`sort by name and date`, `(x, y)`."""
    ours = found.ours
    is_ordered = not ours.words.isdisjoint(_ORDERED) or "bracket" in ours.marks & found.theirs.marks
    place_of = dict(found.pairs)
    return is_ordered and any(
        ours.terms[here].link in ("and", ".")
        and there < (before := place_of.get(here - 1, -1))
        and any(term.link in ("and", ".") for term in found.theirs.terms[there + 1 : before + 1])
        and before - there <= 3
        for here, there in found.pairs
    )


def _trade_repeated_words(found: Alignment) -> bool:
    """`Does deleting A delete B?`: with each `delete` beside its object, it looks as if a phrase had moved."""
    ours, theirs = found.ours.terms, found.theirs.terms
    return any(
        ours[one[0]].word == ours[other[0]].word
        and other[1] < one[1]
        and not ours[one[0]].role
        and all(term.voice != "passive" for at in (one, other) for term in (ours[at[0]], theirs[at[1]]))
        and not any(term.link in ("and", "or", "vs") for term in ours[one[0] + 1 : other[0] + 1])
        for one, other in combinations(found.pairs, 2)
    )


def _trade_adverbs(found: Alignment) -> bool:
    """`weekly instead of monthly`, or two words that trade places around one: `pass locally but fail`."""
    ours, theirs = found.ours.terms, found.theirs.terms
    for first, middle, last in zip(found.pairs, found.pairs[1:], found.pairs[2:], strict=False):
        if first[1] > middle[1] > last[1] and order.floats(ours[middle[0]]):
            return True
    floating = [pair for pair in found.pairs if order.floats(ours[pair[0]]) and order.floats(theirs[pair[1]])]
    return any(
        other[1] < one[1] and min(other[0] - one[0], one[1] - other[1]) > 1
        for one, other in combinations(floating, 2)
        if ours[one[0]].clause == ours[other[0]].clause
    )


def _regroups(found: Alignment) -> bool:
    """Clauses may be joined, split or moved, but no word goes from one of them to another."""
    clauses = {
        (one.clause, other.clause)
        for (here, there), (one, other) in zip(found.pairs, found.terms(), strict=True)
        if not (_is_item(found.ours, here) and _is_item(found.theirs, there))
    }
    ours, theirs = Counter(one for one, _ in clauses), Counter(other for _, other in clauses)
    return any(ours[one] > 1 and theirs[other] > 1 for one, other in clauses)


def _is_item(reading: Reading, place: int) -> bool:
    """Of a list such as `rice, beans and corn`."""
    links = [term.link for term in reading.terms if not term.person and term.link in (".", "and", "or")]
    is_list = (".", "and") in pairwise(links) or (".", "or") in pairwise(links) or links.count(".") > 1
    return is_list and any(term.link in (".", "and", "or") for term in reading.terms[max(place - 1, 0) : place + 3])


def _moved(found: Alignment, here: int, there: int) -> bool:
    return any(
        (at < here) != (to < there) and not order.floats(found.ours.terms[at]) for at, to in found.pairs
    )


def _leaves_its_phrase(found: Alignment) -> bool:
    """Whether a word that has our preposition has none in their text, for no reason that we know."""
    for here, there in found.pairs:
        one, other = found.ours.terms[here], found.theirs.terms[there]
        if not _moved(found, here, there):
            continue
        if is_number(one.word) and one.link == "be" and here and not there and _end_of_phrase(found.ours, here) == here + 1:
            return True  # `What percent of 80 is 20?`
        if one.role == other.role == "for" and _becomes_the_doer(found, here, there):
            return True
        if one.role and not other.role and not _is_overtaken(found, here, there) and not _may_lose_its_preposition(found, here, there):
            return True
    return False


def _is_overtaken(found: Alignment, here: int, there: int) -> bool:
    """`in a PowerPoint slide` and `in a slide in PowerPoint`: the preposition is still before its phrase."""
    return order.role_of(found.theirs, there) == grammar.ROLES[found.ours.terms[here].role]


def _becomes_the_doer(found: Alignment, here: int, there: int) -> bool:
    """`a snack for my kids to make` and `a snack to make for my kids`."""
    verb = _end_of_phrase(found.ours, here)
    is_infinitive = any(term.role == "to" and not term.article for term in found.ours.terms[verb : verb + 1])
    return is_infinitive and dict(found.pairs).get(verb, there) < there


def _may_lose_its_preposition(found: Alignment, here: int, there: int) -> bool:
    ours, theirs = found.ours, found.theirs
    one, other = ours.terms[here], theirs.terms[there]
    role = grammar.ROLES[one.role]
    end = _end_of_phrase(ours, here)
    our_place = {to: at for at, to in found.pairs}
    heads = [our_place[at] for at in range(there + 1, _end_of_phrase(theirs, there)) if at in our_place]
    heads = [at for at in heads if not here <= at < end]
    if heads and one.written.endswith("est") and one.article == "the":
        return False  # `the capital of the largest state`
    if heads and _may_go_in_front(found, here, heads):
        return True
    is_turned = any((a.voice == "passive") != (b.voice == "passive") for a, b in found.terms())
    before = {term.word for term in theirs.terms[max(there - 1, 0) : there]}
    return (
        (role == "to" and not one.article and one.word not in ours.names and not _is_object(ours, here))
        or (role in ("to", "for") and not before.isdisjoint(_HANDING_OVER))
        or (is_turned and role in ("by", "at", "for"))
        or (role in ("at", "for", "with") and _holds(theirs))
        or (role == "of" and (one.written.endswith("ing") or other.link == "be" or _follows_a_verb(found, here, there)))
        or other.link in ("and", "or")
        or (there == 0 and _is_topic(theirs, other))
    )


def _may_go_in_front(found: Alignment, here: int, heads: list[int]) -> bool:
    """`a recipe for bread` is `a bread recipe`, but `pay my bill by phone` is not `pay my phone bill`."""
    ours = found.ours
    term = ours.terms[here]
    is_name = term.word in ours.names | found.theirs.names
    if term.role in ("at", "with") and term.article and not is_name:
        return False
    return is_name or grammar.ROLES[term.role] in _BELONGING or here - 1 in heads


def _follows_a_verb(found: Alignment, here: int, there: int) -> bool:
    """`the fall of Rome` for `Rome fell`: the word that it belonged to has become a verb."""
    head = dict(found.pairs).get(here - 1)
    return head is not None and head > there and found.theirs.terms[head].role == "to" and not found.theirs.terms[head].article


def _end_of_phrase(reading: Reading, place: int) -> int:
    place += 1
    while place < len(reading.terms) and reading.terms[place].link in ("", "'s"):
        place += 1
    return place


def _is_object(reading: Reading, place: int) -> bool:
    return reading.terms[place].role != "to" or reading.terms[place].plural


def _holds(reading: Reading) -> bool:
    """`Does the hotel have a pool?` for `Is there a pool at the hotel?`."""
    return "having" in reading.marks or not reading.words.isdisjoint(_HOLDING)


def _is_topic(reading: Reading, first: Term) -> bool:
    """`git how to delete a branch`."""
    return reading.plain.startswith(first.written) and bool(reading.asks)
