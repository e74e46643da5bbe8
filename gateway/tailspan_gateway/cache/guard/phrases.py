"""Whether a moved phrase still belongs to the same word: `a recipe for bread` is `a bread recipe`."""

from tailspan_gateway.cache.guard import grammar, order
from tailspan_gateway.cache.guard.alignment import Alignment
from tailspan_gateway.cache.guard.parser import RELATIONS
from tailspan_gateway.cache.guard.vocabulary import DATES, PERIODS, meaning, meanings

# These take their receiver with or without a preposition: `send Ann a note`.
GIVING = meanings(
    "give write send lend email text tell show teach pay buy make get offer draft bring feed read sell owe "
    "book find cook mail leave"
)
HOLDING = meanings("include contain cover come offer use need")
_BELONGING = ("of", "at", "for", "about", "during")
_BELONGING_WORDS = grammar.words("of for on in about")
_TIMES = DATES | PERIODS | meanings("every each per")
_USE = meaning("use")


def has_another_owner(found: Alignment) -> bool:
    """`my colleague's shift` is `the shift of my colleague`, but not `ask my colleague to cover my shift`."""
    place_of = dict(found.pairs)
    return any(
        not any(
            _owns(found, place_of[here - 1], (at, place_of[at]))
            for at in (here, found.ours.end_of_phrase(here) - 1)
            if at == here
            or (place_of.get(at) == place_of[here - 1] + 1 and found.theirs.role_of(place_of[here]))
        )
        for here in place_of
        if found.ours.terms[here].link == "'s" and here - 1 in place_of
    )


def _owns(found: Alignment, owner: int, owned: tuple[int, int]) -> bool:
    theirs, there = found.theirs, owned[1]
    if owner > there:
        if any(term.link == "'s" for term in theirs.terms[owner + 1 : owner + 2]):
            return False
        is_apart = any(term.written in RELATIONS for term in theirs.terms[there + 1 : owner])
        return not is_apart and theirs.role_of(owner) in (*_BELONGING, "from", "by")
    between = {term.link for term in theirs.terms[owner + 1 : there + 1]}
    is_recast = "having" in theirs.marks or _has_moved(found, *owned)
    return between <= ({"", "'s", "be", "the"} if is_recast else {"", "'s"})


def has_stray_phrase(found: Alignment) -> bool:
    """Whether one of our prepositional phrases has moved in a way that is not known to be harmless."""
    for here, there in found.pairs:
        role = grammar.ROLES.get(found.ours.terms[here].role)
        if role is None or not _has_moved(found, here, there):
            continue
        if found.theirs.terms[there].role or found.theirs.role_of(there) == role:
            if _has_another_head(found, here, there):
                return True
        elif not _may_lose_its_preposition(found, here, there):
            return True
    return False


def _has_moved(found: Alignment, here: int, there: int) -> bool:
    return any(not order.floats(found.ours.terms[at]) for at, _ in found.crossing(here, there))


def _has_another_head(found: Alignment, here: int, there: int) -> bool:
    """`a snack for my kids to make` is not one `to make for my kids`, and `with` stays by its noun."""
    ours, role = found.ours, found.ours.terms[here].role
    passed = [at for at, _ in found.crossing(here, there) if at > here and not order.floats(ours.terms[at])]
    end = ours.end_of_phrase(here)
    if (
        end in passed
        and ours.terms[end].link == "be"
        and here
        and not (ours.terms[end].person or ours.terms[end].voice or ours.terms[end].article)
    ):
        return True  # `a test for a function that throws`
    if role == "for":
        return end in passed and ours.terms[end].role == "to" and not ours.terms[end].article
    place_of = dict(found.pairs)
    follows = ours.opener(max(here - 1, 0)), found.theirs.opener(max(there - 1, 0)), ours.terms[here]
    if role == "with" and passed and all(term.article == "a" for term in follows):
        return True  # `report a man with a record to a judge`
    nouns = [at for at in passed if ours.terms[at].word not in _TIMES]
    return role == "with" and here > 0 and any(not found.theirs.role_of(place_of[at]) for at in nouns)


def _may_lose_its_preposition(found: Alignment, here: int, there: int) -> bool:
    ours, theirs = found.ours, found.theirs
    one, other = ours.terms[here], theirs.terms[there]
    role = grammar.ROLES[one.role]
    heads = [
        at
        for at, to in found.pairs
        if there < to < theirs.end_of_phrase(there) and not here <= at < ours.end_of_phrase(here)
    ]
    after = ours.terms[ours.end_of_phrase(here) :][:1]
    if role == "for" and any(term.role == "to" and not term.article for term in after):
        return False  # `make a list for my team to follow` is not `make my team follow a list`
    if heads and one.written.endswith("est") and one.article == "the":
        return False  # `the capital of the largest state`
    if (
        (heads and _may_go_in_front(found, here, heads))
        or other.link in ("and", "or")
        or _is_listed(found, here, there)
    ):
        return True
    is_topic = (
        there == 0
        and other.written.isalpha()
        and theirs.plain.startswith(other.written)
        and bool(theirs.asks)
    )  # `git how to...`
    is_infinitive = one.role == "to" and not (one.article or one.plural or one.word in ours.names)
    return is_topic or is_infinitive or _has_become_a_party(found, role, (here, there))


def _is_listed(found: Alignment, here: int, there: int) -> bool:
    """The first of `with rice, beans and corn` may come second."""
    following = found.ours.terms[found.ours.end_of_phrase(here) :][:1]
    is_shared = found.theirs.role_of(there, listed=True) == found.ours.role_of(here)
    return is_shared and found.theirs.terms[there].link == "." and any(term.link == "." for term in following)


def is_put_in_front(found: Alignment, here: int, there: int) -> bool:
    """`for an extension on an essay` as `for an essay extension`: the preposition is that of the head."""
    ours, theirs = found.ours, found.theirs
    head = dict(found.pairs).get(here - 1, -1)
    return (
        there < head < theirs.end_of_phrase(there)
        and ours.terms[here].role in _BELONGING_WORDS
        and ours.role_of(here - 1) == theirs.role_of(there)
        and _may_go_in_front(found, here, [here - 1])
    )


def _may_go_in_front(found: Alignment, here: int, heads: list[int]) -> bool:
    """`pay my bill by phone` is not `pay my phone bill`, nor is `my key at the hotel` `my hotel key`."""
    term = found.ours.terms[here]
    if term.word in found.ours.names | found.theirs.names:
        return True
    if term.role in ("by", "using", "via", "through") or (term.role in ("at", "with") and term.article):
        return False
    return grammar.ROLES[term.role] in (*_BELONGING, "as") or here - 1 in heads


def _has_become_a_party(found: Alignment, role: str, pair: tuple[int, int]) -> bool:
    """Whether it is the subject or an object of their verb, in a turn of phrase that keeps its part."""
    theirs, (here, there) = found.theirs, pair
    before = theirs.terms[there - 1].word if there else ""
    if (role in ("to", "for") and before in GIVING) or (role == "with" and before == _USE):
        return True
    if role == "of":  # `the fall of Rome` for `Rome to fall`
        head = dict(found.pairs).get(here - 1, -1)
        is_a_verb = head > there and theirs.terms[head].role == "to" and not theirs.terms[head].article
        return is_a_verb or found.ours.terms[here].written.endswith("ing") or theirs.terms[there].link == "be"
    if role == "by" and (here - 1, there + 1) in found.pairs and found.ours.terms[here - 1].voice:
        return not theirs.terms[there + 1].person  # `the port used by it` for `the port that it uses`
    holds = "having" in theirs.marks or not theirs.words.isdisjoint(HOLDING)  # `Does the hotel have a pool?`
    is_holder = role in ("at", "for") or (role == "with" and there < theirs.end_of_phrase(0))
    return (role in ("by", "at", "for") and found.changes_voice()) or (holds and is_holder)
