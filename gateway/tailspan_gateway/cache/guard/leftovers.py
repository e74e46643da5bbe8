"""Whether a word that only one of two texts has says anything."""

from tailspan_gateway.cache.guard import grammar, vocabulary
from tailspan_gateway.cache.guard.alignment import Alignment
from tailspan_gateway.cache.guard.parser import RELATIONS
from tailspan_gateway.cache.guard.reading import Reading, is_number
from tailspan_gateway.cache.guard.vocabulary import meaning, meanings

_IDLE = meanings("very truly ever people now sized oops")
_LABELS = meanings("term word phrase expression concept verb")
# These lean on the word after them: `make a claim`, `go stale`. But `give a gift` is not `get a gift`.
_LIGHT_VERBS = meanings(
    "get make give go come use take doing look serve perform provide contain want located tend considered"
)
_DOING = meanings("doing perform")
_HANDING = meanings("give provide")
_TRYING = meanings("want go look")
_REQUESTS = meanings("write create suggest find give draft need explain show")
# Each of these only names what a word beside it already is: `a CSV file`, `how much money`.
_IMPLIED_BY = {
    meaning(word): meanings(beside)
    for word, beside in {
        "plan": "insurance",
        "policy": "insurance",
        "web": "browser",
        "name": "domain",
        "file": "csv pdf json xml zip excel log dump",
        "format": "csv pdf json xml yaml parquet png jpg jpeg mp3 mp4 iso apa mla",
        "document": "pdf word",
        "form": "plural singular tense",
        "code": "error status",
        "money": "much",
        "city": "capital",
        "baby": "newborn old",
        "degree": "celsius fahrenheit",
        "time": "first enough",
        "number": "count limit",
        "pair": "boots shoes jeans headphones glasses",
        "way": "efficient formal polite simple easy quick safe",
        "new": "create add generate open",
        "already": "exist",
        "work": "best",
        "purpose": "tax",
        "food": "eat feed",
        "amount": "order minimum maximum",
        "stay": "contagious fresh valid",
    }.items()
}
# Each of these says no more than one of the plain prepositions beside it.
_PLAIN_FOR = {
    meaning(word): grammar.words(plain)
    for word, plain in {
        "inside": "in",
        "within": "in",
        "over": "by via through during",
        "across": "in",
        "along": "on at",
        "against": "from",
        "alongside": "with",
    }.items()
}
_EACH = meanings("1 per single each")
_NEED, _KEEP, _SEVERAL, _CONTAIN, _MAKE = map(meaning, ("need", "keep", "several", "contain", "make"))


def has_other_words(found: Alignment) -> bool:
    if not found.pairs:
        return True
    ours, theirs = (
        {_gap(side, place): _kind(side, place) for place in side.our_rest} for side in found.sides()
    )
    if any(_kind(side, place) == "content" for side in found.sides() for place in side.our_rest):
        return True
    # Two words that could each be left out may still stand against each other: `per person`, `per bag`.
    shared = set(ours.values()) & set(theirs.values())
    return bool(shared & {"light", "repeat"}) or any(
        "implied" not in (ours[gap], theirs[gap]) for gap in ours.keys() & theirs.keys()
    )


def _gap(found: Alignment, place: int) -> frozenset[str]:
    """Where it stands, by the paired terms just before it."""
    before = [(here, there) for here, there in found.pairs if here < place][-1:]
    return frozenset(
        word
        for here, there in before
        for word in (found.ours.terms[here].word, found.theirs.terms[there].word)
    )


def _kind(found: Alignment, place: int) -> str:
    ours, theirs = found.ours, found.theirs
    term = ours.terms[place]
    if _is_implied(found, place):
        return "implied"
    if (
        term.written in ("done", "given")
        or is_number(term.word)
        or term.word in vocabulary.NEGATIONS
        or term.word in ours.names - theirs.words
    ):
        return "content"
    is_reported = term.link == "if" or any(before.word in vocabulary.SAYING for before in ours.terms[:place])
    if term.written.startswith("want") and (term.followed_by or is_reported):
        return "content"
    if term.word == _CONTAIN and "present" in theirs.marks - ours.marks and found.keeps_order():
        return "content"
    if term.word == _SEVERAL:
        return (
            "idle"
            if all(theirs.terms[to].article != "a" for at, to in found.pairs if at == place + 1)
            else "content"
        )
    if term.written == "ever" and " whenever " in theirs.plain:
        return "content"
    if term.word in _IDLE or (term.word in _LABELS and _is_a_label(ours, place)):
        return "idle"
    if term.word in _LIGHT_VERBS:
        return "light" if _is_light(found, place) else "content"
    following = ours.terms[place + 1 : place + 2]
    opens_a_request = place == 0 and term.word in _REQUESTS and ours.asks <= {"what"}
    goes_on = term.word == _KEEP and any(after.written.endswith("ing") for after in following)
    if opens_a_request or goes_on:
        return "light"
    return "repeat" if _is_repeated(found, place) else "content"


def _is_a_label(reading: Reading, place: int) -> bool:
    """`the word gift`, unlike `the words in a line` or `the short term`."""
    following = reading.terms[place + 1 : place + 2]
    return reading.terms[place].article == "the" and any(after.link in ("", "of") for after in following)


def _is_light(found: Alignment, place: int) -> bool:
    term = found.ours.terms[place]
    following = found.ours.terms[place + 1 : place + 2]
    if any(after.word in _LIGHT_VERBS and after.role for after in following):
        return term.word in _TRYING  # unlike `take to make`
    return not (term.article or _replaces_a_verb(found, place))  # `a used camera`


def _is_repeated(found: Alignment, place: int) -> bool:
    """A noun may go without saying twice (`my savings account`), but not a modifier (`square feet`)."""
    term = found.ours.terms[place]
    is_a_head = not term.link and found.ours.end_of_phrase(place) == place + 1
    is_shared = term.word in found.theirs.words - vocabulary.SMALL_WORDS
    return is_shared and is_a_head and term.written not in RELATIONS


def _replaces_a_verb(found: Alignment, place: int) -> bool:
    """`What does a nurse make?` for `do`, or `give a refund` for `have`: verbs that are not terms."""
    word = found.ours.terms[place].word
    if word in _HANDING and "having" in found.theirs.marks - found.ours.marks:
        return found.ours.terms[place].person == "i"
    ours, theirs = (one.plain.split() for one in (found.ours, found.theirs))
    is_main_verb = theirs[2:].count("do") > ours[2:].count("do")
    return is_main_verb and word not in _DOING and (word != _MAKE or "what" in found.theirs.asks)


def _is_implied(found: Alignment, place: int) -> bool:
    ours, theirs = found.ours, found.theirs
    term = ours.terms[place]
    beside = {near.word for near in ours.terms[max(place - 1, 0) : place + 2]}
    if not beside.isdisjoint(_IMPLIED_BY.get(term.word, ())):
        return True
    if term.written == "available" and "there" in theirs.marks | ours.marks:
        return "whether" in ours.asks and not any(after.role == "to" for after in ours.terms[place + 1 :][:1])
    if term.written in ("properly", "correctly"):
        return ours.asks == {"how"} and not term.clause and ours.terms[0].person == "i" and not ours.negated
    if term.word == _NEED:
        return not theirs.marks.isdisjoint(("must", "wanting"))
    if term.written == "because":
        conditions = [sum(each.link == "if" for each in one.terms) for one in (ours, theirs)]
        return "but" not in theirs.marks - ours.marks and conditions[1] <= conditions[0]
    if term.written == "thereafter":
        return any(other.link == "if" for other in theirs.terms)
    pair = next((pair for pair in found.pairs if pair[0] == place + 1), None)
    if pair is None:
        return False
    following = theirs.terms[pair[1]]  # its form words may say the same
    if term.word not in _EACH:
        return following.role in _PLAIN_FOR.get(term.word, ()) and not is_number(following.word)
    is_once = any(near.written in ("after", "before") for near in ours.terms[place + 2 : place + 3])
    is_a_rate = (
        term.written not in ("each", "every") and not following.role
    ) or following.word in vocabulary.PERIODS
    return following.article == "a" and is_a_rate and not is_once and not found.crossing(*pair)
