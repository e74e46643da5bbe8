"""Whether the words that two texts share play the same parts in both."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest

from tailspan_gateway.cache.guard import grammar, vocabulary
from tailspan_gateway.cache.guard.reading import Reading, Term, is_number

_PERSONAL_SUBJECT = re.compile(r"\b(?:do|can) (?:i|you)\b")
_INVERTED = re.compile(rf"(?:(?:why|what|how) )?(?:{'|'.join(grammar.AUXILIARIES)}) not ")
_POINTERS = grammar.DETERMINERS.union(grammar.OWNERS)
_TENSES = grammar.words("do does did am is are was were has have had")
_SAME_FORM_WORDS = [
    set(pair.split("/"))
    for pair in grammar.words(
        "to/into with/using by/via about/regarding "
        "a/an a/any an/any a/my an/my the/my the/your do/does is/are"
    )
]
_SYMMETRIC_LINKS = ("and", "or", ".")
_SCOPED = vocabulary.NEGATIONS | {vocabulary.meaning("only")}
_FLOATING = _SCOPED | {vocabulary.meaning(word) for word in ("must", "should", "cost", "now")}


def paired(ours: Reading, theirs: Reading) -> list[tuple[int, int]]:
    """The places of each shared term in both texts, in our order. Repeats pair off in turn."""
    places = {term: place for place, term in enumerate(_numbered(theirs.terms))}
    return [(place, places[term]) for place, term in enumerate(_numbered(ours.terms)) if term in places]


def has_swap(ours: Reading, theirs: Reading) -> bool:
    """Moving a phrase is harmless. Trading places around a third term, or across one link, is not."""
    pairs = [pair for pair in paired(ours, theirs) if ours.terms[pair[0]].word not in _FLOATING]
    order = [there for _, there in pairs]
    if "then" in ours.moods | theirs.moods and order != sorted(order):
        return True
    if any(max(order[:at]) > order[at] > min(order[at + 1 :]) for at in range(1, len(order) - 1)):
        return True
    their_order = sorted(order)
    for (_, before), (here, there) in pairwise(pairs):
        our_link = ours.terms[here].link
        if there < before:
            # `before` ends the phrase that now comes second: find the term that opens it.
            opener = their_order.index(before)
            while order.index(their_order[opener - 1]) == order.index(their_order[opener]) - 1:
                opener -= 1
            links = {
                link if link != "the" else "" for link in (our_link, theirs.terms[their_order[opener]].link)
            }
            if links == {"and", ""} or (len(links) == 1 and our_link not in _SYMMETRIC_LINKS):
                return True
        elif there == before + 1 and {our_link, theirs.terms[there].link} == {"'s", "of"}:
            return True
    return False


def has_reversed_direction(ours: Reading, theirs: Reading) -> bool:
    def ends(reading: Reading, role: str) -> set[str]:
        return {term.word for term in reading.terms if grammar.ROLES.get(term.role) == role}

    our_to, our_from, their_to, their_from = (
        ends(one, role) for one in (ours, theirs) for role in ("to", "from")
    )
    return bool(
        (our_to - our_from) & (their_from - their_to) or (our_from - our_to) & (their_to - their_from)
    )


def has_other_roles(ours: Reading, theirs: Reading) -> bool:
    for here, there in paired(ours, theirs):
        one, other = ours.terms[here], theirs.terms[there]
        if one.passive != other.passive and not _is_impersonal(
            *((ours, theirs) if one.passive else (theirs, ours))
        ):
            return True
        if one.owner and other.owner and one.owner != other.owner:
            return True
        if one.plural != other.plural and (_is_noun(one) or _is_noun(other)):
            return True
        heads = {_head(ours, here), _head(theirs, there)}
        if one.link and other.link and len(heads - {None} - _FLOATING) == 2:
            return True
        if here and is_number(one.word) and is_number(ours.terms[here - 1].word) and one.link != other.link:
            return True
        if not _roles_agree(one, other, is_name=one.word in ours.names | theirs.names):
            return True
    owned = [{term.word for term in one.terms if term.owner} for one in (ours, theirs)]
    if all(owned) and owned[0].isdisjoint(owned[1]):
        return True
    conditions = [{term.word for term in one.terms if term.link == "if"} for one in (ours, theirs)]
    return all(conditions) and not any(_same_clause(ours, theirs, word) for word in conditions[0])


def has_only_another_form_word(ours: Reading, theirs: Reading) -> bool:
    """In a rewording, `on` may stand for `in`, or `a` for `the`. As the only change, it is the point."""
    changes = [
        {one, other} for one, other in zip_longest(ours.plain.split(), theirs.plain.split()) if one != other
    ]
    if len(changes) != 1 or changes[0] in _SAME_FORM_WORDS:
        return False
    return any(changes[0] <= kind for kind in (grammar.ROLES.keys(), _POINTERS, _TENSES))


def has_other_scope(ours: Reading, theirs: Reading) -> bool:
    """Whether `not` or `only` applies to another word, or is all that has moved."""
    one, other = (reading.plain.replace("not ", "") for reading in (ours, theirs))
    if one == other and ours.plain != theirs.plain and not ours.asks:
        return True
    return any(
        _governed(ours, here).isdisjoint(_governed(theirs, there))
        for here, there in paired(ours, theirs)
        if ours.terms[here].word in _SCOPED
    )


def _numbered(terms: Sequence[Term]) -> list[tuple[str, int]]:
    seen: Counter[str] = Counter()
    numbered = []
    for term in terms:
        numbered.append((term.word, seen[term.word]))
        seen[term.word] += 1
    return numbered


def _head(reading: Reading, place: int) -> str | None:
    """The word that this one is put in front of, as in `large drink` or `neighbour's tree`."""
    following = reading.terms[place + 1 : place + 2]
    return following[0].word if following and following[0].link in ("", "'s") else None


def _is_noun(term: Term) -> bool:
    """As far as the word before it shows."""
    return bool(term.owner) or term.link in ("the", "'s") or term.role not in ("", "to")


def _roles_agree(one: Term, other: Term, *, is_name: bool) -> bool:
    if one.role == other.role:
        return True
    classes = frozenset(grammar.ROLES.get(term.role, "") for term in (one, other))
    if is_number(one.word) or one.word in vocabulary.DATES:
        return classes in ({"", "at"}, {"", "of"}, {"", "for"}) or classes == {"at", "of"}
    if is_name and "to" in classes:
        return len(classes) == 1
    return len(classes) == 1 or classes in grammar.INTERCHANGEABLE_ROLES


def _is_impersonal(passive: Reading, active: Reading) -> bool:
    """`Which cards are accepted?` for `Which cards do you accept?`: it only leaves out who does it."""
    has_subject = not passive.terms[0].passive and not passive.pronouns
    has_agent = any(term.role == "by" for term in passive.terms)
    is_personal = "me" not in active.pronouns and _PERSONAL_SUBJECT.search(active.plain) is not None
    return has_subject and not has_agent and is_personal


def _same_clause(ours: Reading, theirs: Reading, word: str) -> bool:
    conditional = {term.clause for term in theirs.terms if term.link == "if"}
    return any(term.word == word and term.clause in conditional for term in theirs.terms)


def _governed(reading: Reading, place: int) -> set[str]:
    """The next term; in `Why isn't my card working?`, where the subject comes between, any of the clause."""
    clause = reading.terms[place].clause
    rest = [term for term in reading.terms[place + 1 :] if term.clause == clause]
    inverted = place == 0 and _INVERTED.match(reading.plain)
    return {term.word for term in (rest if inverted else rest[:1])} or {""}
