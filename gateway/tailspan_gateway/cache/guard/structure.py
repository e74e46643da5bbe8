"""Whether the words that two texts share play the same parts in both."""

import re
from itertools import zip_longest

from tailspan_gateway.cache.guard import grammar, order, vocabulary
from tailspan_gateway.cache.guard.alignment import Alignment
from tailspan_gateway.cache.guard.parser import Term
from tailspan_gateway.cache.guard.reading import Reading, is_number
from tailspan_gateway.cache.guard.vocabulary import meanings

_INVERTED = re.compile(rf"(?:(?:why|what|how) )?(?:{'|'.join(grammar.AUXILIARIES)}) not ")
_OWNERS = frozenset(grammar.OWNERS.values())
_INTERCHANGEABLE_ROLES = grammar.pairs(
    "/at /of /for /to /about /during at/of at/for of/for of/about to/of with/by at/during of/from"
)
_ROLES_OF_FIGURES = grammar.pairs("/at /of /for at/of at/during /during /with")
_SAME_PREPOSITIONS = grammar.pairs(
    "to/into to/onto with/using with/via using/via using/through via/through by/via by/through by/using "
    "about/regarding about/on of/for of/in in/during at/during on/during in/at on/onto in/into"
)
_SAME_POINTERS = grammar.pairs(
    "a/an a/any an/any a/my an/my the/my the/your some/any some/the do/does is/are has/is his/its"
)
_POINTERS = grammar.DETERMINERS.union(grammar.OWNERS)
_TENSES = grammar.words("do does did am is are was were has have had")
# After these words, either preposition of the pair says the same.
_ROLES_AFTER = {
    frozenset(roles.split("/")): meanings(governors)
    for roles, governors in {
        "to/with": "connect pair sync talk compare share integrate",
        "at/to": "deploy mirror cast get arrive point add put embed insert convert boot save translate upload sew install plug "
        "login post pour",
        "to/for": "exchange contagious limit tips explain wear invitation answer solution alternative key guide note toxic safe bring "
        "important apply add",
        "to/as": "export save",
        "for/as": "use",
        "at/about": "poem essay story article book report speech post paper information question opinion",
        "at/as": "export save download",
        "of/by": "scared afraid book novel poem",
        "at/from": "command line terminal work start delete download get buy order release disappear",
        "at/by": "split pay cover sort filter",
        "at/with": "write use help problem pay plot build create",
        "at/for": "tip advice ideas policy limit discount save deal rules warranty",
        "for/about": "tip advice ideas alert doctor",
        "with/": "help pay start come",
        "from/": "convert redirect prevent change",
        "at": "float embed stuck",
        "as/": "consider play",
    }.items()
}
_EITHER_WAY = meanings("cause equal near nearest meet visit wait last stay all half both outside inside off out")
_TAKES_FOR = meanings("search look pay apply work ask")
# With an article or an `s`, each of these is another thing.
_MASS_NOUNS = grammar.words(
    "damage glass iron room paper space time good arm custom wood light chicken experience interest "
    "content saving manner spirit ground premise fish cold safe fine lead"
)
_ALWAYS_MANY = meanings("difference origin cause effect benefit result")


def has_other_roles(found: Alignment) -> bool:
    if order.has_other_doer(found) or order.has_other_doer(found.reversed()):
        return True
    for here, there in found.pairs:
        one, other = found.ours.terms[here], found.theirs.terms[there]
        if _is_another_thing(found, here, there) or not _roles_agree(found, here, there):
            return True
        follows_number = here and is_number(found.ours.terms[here - 1].word)
        if (
            follows_number
            and one.link != other.link
            and "and" not in (one.link, other.link)
            and (is_number(one.word) or one.word in vocabulary.UNITS)
        ):
            return True
    return _has_other_condition(found) or _has_only_another_form_word(found) or _strands_another(found)


def _strands_another(found: Alignment) -> bool:
    """`Where is it sent to?` and `Where is it sent from?`, or `who owes me` and `who I owe to`."""
    for side in (found, found.reversed()):
        one, other = side.ours, side.theirs
        placed = {grammar.ROLES.get(there.role) for here, there in side.terms() if here.role != there.role}
        unpaired = {grammar.ROLES.get(other.terms[at].role) for at in side.their_rest}
        said = other.stranded | placed | unpaired | ({"to"} if "where" in one.asks else set())
        if one.stranded & {"to", "from", "for", "with", "about"} - said:
            return True
        if one.stranded and other.stranded and one.stranded != other.stranded:
            return True
    return False


def has_other_persons(found: Alignment) -> bool:
    ours, theirs = found.ours, found.theirs
    anyone = _speaks_of_anyone(ours) and _speaks_of_anyone(theirs)
    speakers = [{"i", "you"}.intersection(one.persons) for one in (ours, theirs)]
    if all(speakers) and speakers[0].isdisjoint(speakers[1]) and not anyone:
        return True
    for one, other in found.terms():
        owners = [term.article if term.article in _OWNERS else "" for term in (one, other)]
        for both in ({one.person, other.person}, set(owners), {one.followed_by, other.followed_by}):
            if (
                len(both) == 2
                and "" not in both
                and not (anyone and both <= {"i", "you", "they"} and "you" in both)
            ):
                return True
    return any(_moves_a_person(side) for side in (found, found.reversed()))


def _speaks_of_anyone(reading: Reading) -> bool:
    """In `How do you boil an egg?`, `you` is `I`. It is not in `Do you deliver?` or `What is your name?`."""
    if {"i", "you"} <= set(reading.persons):
        return False
    first = reading.terms[0]
    if "you" in reading.persons and reading.pasts.start:
        return False
    return "you" not in reading.persons or not (
        (first.article == "you" and "what" in reading.asks)
        or (first.person == "you" and "whether" in reading.asks and "can" not in reading.marks)
    )


def _moves_a_person(found: Alignment) -> bool:
    ours, theirs, terms = found.ours, found.theirs, found.terms()
    others = {"he", "she"}.intersection(ours.persons).difference(theirs.persons)
    if others and (
        "myself" in theirs.marks or {"he", "she"}.intersection(theirs.persons).difference(ours.persons)
    ):
        return True
    if "myself" in ours.marks - theirs.marks and any(other.followed_by and not one.followed_by for one, other in terms):
        return True
    same_voice = all((one.voice == "passive") == (other.voice == "passive") for one, other in terms)
    objects = [{term.followed_by.rpartition(" ")[2] for term in one.terms} for one in (ours, theirs)]
    if same_voice and "i" in objects[0] - objects[1] and "i" in theirs.persons:
        return True
    served = [{at for at, both in enumerate(terms) if both[side].followed_by.endswith("i")} for side in (0, 1)]
    if all(served) and served[0].isdisjoint(served[1]):
        return True
    owned = [
        {
            place
            for place, both in enumerate(terms)
            if both[side].article == "i" and both[1 - side].article != "i"
        }
        for side in (0, 1)
    ]
    if all(owned) and all(terms[place][1].article == "the" for place in owned[0]):
        return all(terms[place][0].article == "the" for place in owned[1]) and order.keeps_order(found.pairs)
    return all(owned) and any(terms[place][0].role in ("to", "from", "for", "with") for place in owned[0])


def has_other_scope(found: Alignment) -> bool:
    """Whether `not` or `only` applies to another word, or is all that has moved."""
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
        if ours.terms[here].word in order.SCOPED
    )


def _is_another_thing(found: Alignment, here: int, there: int) -> bool:
    """`my message` and `my messages`, `iron` and `an iron`, `a moon` and `the Moon`."""
    one, other = found.ours.terms[here], found.theirs.terms[there]
    articles = _article(found.ours, here), _article(found.theirs, there)
    last = _ends_phrase(found.ours, here) and _ends_phrase(found.theirs, there)
    if not last:
        return False
    counted = one.plural != other.plural or {one.article, other.article} == {"", "a"}
    if counted and not _MASS_NOUNS.isdisjoint((one.written, other.written)):
        return True
    if one.word in found.ours.names ^ found.theirs.names and {one.article, other.article} == {"a", "the"}:
        return True
    if one.plural == other.plural or one.word != other.word or one.word in _ALWAYS_MANY:
        return False
    if one.word in vocabulary.DATES and not found.ours.asks:
        return True
    may_be_a_verb = "do" in found.ours.marks ^ found.theirs.marks and not (one.link and other.link)
    if may_be_a_verb or any(term.written.endswith(("ing", "ed")) for term in (one, other)):
        return False
    # `a cat` and `cats` are both any cat, unless the question is how many one may have.
    permits = "can" in found.ours.marks and "whether" in found.ours.asks and found.ours.terms[0].person == "i"
    if "a" in articles:
        return permits or one.word in vocabulary.PERIODS or set(articles) != {"", "a"}
    return "" not in articles


def _opener(reading: Reading, place: int) -> Term:
    while place and reading.terms[place].link in ("", "'s"):
        place -= 1
    return reading.terms[place]


def _article(reading: Reading, place: int) -> str:
    return _opener(reading, place).article


def _ends_phrase(reading: Reading, place: int) -> bool:
    return all(term.link or term.voice for term in reading.terms[place + 1 : place + 2])


def _roles_agree(found: Alignment, here: int, there: int) -> bool:
    ours, theirs = found.ours, found.theirs
    one, other = ours.terms[here], theirs.terms[there]
    if one.role == other.role or {one.role, other.role} == {"to", "into"}:
        return True
    classes = frozenset((order.role_of(ours, here), order.role_of(theirs, there)))
    if len(classes) == 1 and not (one.role and other.role):
        return True
    direct = frozenset(grammar.ROLES.get(term.role, "") for term in (one, other))
    if is_number(one.word) or one.word in vocabulary.DATES:
        return direct in _ROLES_OF_FIGURES or (len(direct) == 1 and (one.word in vocabulary.DATES or direct == {"with"}))
    if len(classes) == 1:
        return True
    before = {
        term.word for reading, place in ((ours, here), (theirs, there)) for term in reading.terms[:place]
    }
    if not before.isdisjoint(_ROLES_AFTER.get(classes, ())):
        return True
    if "" in direct and _is_recast(found, here, there):
        return True
    if one.word in ours.names | theirs.names and ("to" in classes or classes == {"at", "with"}):
        return "to" not in classes
    if "" in direct and _is_an_object(found, here, there):
        return False
    if classes == {"to", "for"}:
        return one.written.endswith("ing") != other.written.endswith("ing")
    if classes == {"at", "for"} and not before.isdisjoint(_TAKES_FOR):
        return False
    if {one.role, other.role} in _SAME_PREPOSITIONS:
        return True
    return classes in _INTERCHANGEABLE_ROLES or direct in _INTERCHANGEABLE_ROLES


def _is_an_object(found: Alignment, here: int, there: int) -> bool:
    """`leave the office` and `leave for the office`: one verb, with and without a preposition."""
    if not (here and there):
        return False
    (verb, one), (same, other) = found.ours.terms[here - 1 : here + 1], found.theirs.terms[there - 1 : there + 1]
    is_joined = {one.link, other.link} == {"", "of"} and "the" in (one.article, other.article)  # `first of the month`
    return verb.word == same.word and verb.word not in _EITHER_WAY and (is_joined or bool(one.article and other.article))


def _is_recast(found: Alignment, here: int, there: int) -> bool:
    """A preposition goes when its phrase moves (`bank letter`) or a verb takes over (`use a VPN`)."""
    place_of = dict(found.pairs)
    moved = any((at < here) != (to < there) for at, to in place_of.items())
    bare, place, rest = (
        (found.theirs, there, found.their_rest)
        if found.ours.terms[here].role
        else (found.ours, here, found.our_rest)
    )
    role = grammar.ROLES[found.ours.terms[here].role or found.theirs.terms[there].role]
    return moved or place - 1 in rest or (bare.terms[place].link in ("be", "if") and role != "from")


def _has_other_condition(found: Alignment) -> bool:
    conditional = [
        {term.clause for term in one.terms if term.link == "if"} for one in (found.ours, found.theirs)
    ]
    sides = {(one.clause in conditional[0], other.clause in conditional[1]) for one, other in found.terms()}
    is_object = any(
        {one.link, other.link} == {"if", "the"} and found.ours.terms[here - 1].person
        for (here, _), (one, other) in zip(found.pairs, found.terms(), strict=True)
    )
    return is_object or {(True, False), (False, True)} <= sides


def _has_only_another_form_word(found: Alignment) -> bool:
    """In a rewording, `on` may stand for `in`, or `a` for `the`. As the only change, it is the point."""
    both = zip_longest(found.ours.plain.split(), found.theirs.plain.split())
    changes = [frozenset(pair) for pair in both if pair[0] != pair[1]]
    if len(changes) != 1 or changes[0] in _SAME_PREPOSITIONS | _SAME_POINTERS:
        return False
    if changes[0] <= grammar.ROLES.keys():
        classes = frozenset(grammar.ROLES[word] for word in changes[0])
        before_name = any(
            one.role != other.role and one.word in found.ours.names for one, other in found.terms()
        )
        return not before_name and found.ours.words.isdisjoint(_ROLES_AFTER.get(classes, ()))
    return changes[0] <= _POINTERS or changes[0] <= _TENSES


def _governed(reading: Reading, place: int, paired: set[int]) -> set[int]:
    """The next term; in `Why isn't my card working?`, where the subject comes between, any of the clause."""
    clause = reading.terms[place].clause
    rest = [at for at in sorted(paired) if at > place and reading.terms[at].clause == clause]
    rest = [at for at in rest if reading.terms[at].written not in ("anymore", "automatically")]
    inverted = place == 0 and _INVERTED.match(reading.plain)
    return set(rest if inverted else rest[:1]) or {-1}
