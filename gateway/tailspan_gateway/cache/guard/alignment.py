"""Pairs each term of one text with the term that says the same in another."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from tailspan_gateway.cache.guard import synonyms, vocabulary
from tailspan_gateway.cache.guard.parser import Term
from tailspan_gateway.cache.guard.reading import Reading, is_number

Pair = tuple[int, int]

_SUFFIX = re.compile(
    r"(?<=\w{3})(?:(?:iz|ic)?ations?|ments?|ness|ions?|(?:ic)?al(?:ly)?|[ai]bility|[ai]ble|ity|"
    r"[ae]n(?:ces?|cy|t)|"
    r"ive(?:ly)?|i?ly|ary|[eo]rs?|i?est|ies|ing|ed|es|en|ure|ful|ate|age|ize|(?<=ain)t|[sey])$"
)
_OTHER_ADVERBS = frozenset(("hardly", "lately", "nearly", "shortly", "mostly", "highly", "barely", "likely"))


class Alignment(NamedTuple):
    ours: Reading
    theirs: Reading
    pairs: list[Pair]  # places of terms, in our order
    our_rest: list[int]
    their_rest: list[int]

    def reversed(self) -> "Alignment":
        pairs = sorted((there, here) for here, there in self.pairs)
        return Alignment(self.theirs, self.ours, pairs, self.their_rest, self.our_rest)

    def sides(self) -> tuple["Alignment", "Alignment"]:
        return self, self.reversed()

    def keeps_order(self) -> bool:
        return in_order(self.pairs)

    def crossing(self, here: int, there: int) -> list[Pair]:
        """The pairs that are before this one in one text, and after it in the other."""
        return [(at, to) for at, to in self.pairs if (at < here) != (to < there)]

    def changes_voice(self) -> bool:
        """Whether a verb is passive in one text only."""
        return any((one.voice == "passive") != (other.voice == "passive") for one, other in self.terms())

    def terms(self) -> list[tuple[Term, Term]]:
        return [(self.ours.terms[here], self.theirs.terms[there]) for here, there in self.pairs]


def in_order(pairs: list[Pair]) -> bool:
    return all(one[1] < other[1] for one, other in pairwise(pairs))


def align(ours: Reading, theirs: Reading, *, loosely: bool) -> Alignment:
    """Equal words, and if `loosely` then also compounds, synonyms and words of one family."""
    pairs = _equal_words(ours.terms, theirs.terms)
    our_rest = sorted(set(range(len(ours.terms))).difference(here for here, _ in pairs))
    their_rest = sorted(set(range(len(theirs.terms))).difference(there for _, there in pairs))
    found = Alignment(ours, theirs, pairs, our_rest, their_rest)
    if loosely and our_rest and their_rest:
        pairs += _compounds(ours.terms, our_rest, theirs.terms, their_rest)
        pairs += [(here, there) for there, here in _compounds(theirs.terms, their_rest, ours.terms, our_rest)]
        _pair_off(found, lambda one, other: synonyms.are_synonyms(one.word, other.word))
        moved = [there for _, there in sorted(pairs)] != sorted(there for _, there in pairs)
        _pair_off(found, partial(_are_one_family, moved=moved or len(ours.terms) != len(theirs.terms)))
    pairs.sort()
    return found


def _equal_words(ours: Sequence[Term], theirs: Sequence[Term]) -> list[Pair]:
    """A repeated word goes with the one that has the same neighbours, or else in turn."""
    places = defaultdict(list)
    for there, term in enumerate(theirs):
        places[term.word].append(there)
    options = [(here, there) for here, term in enumerate(ours) for there in places.get(term.word, ())]
    if len(options) == len({here for here, _ in options}) == len({there for _, there in options}):
        return options
    our_words, their_words = ([*(term.word for term in terms), ""] for terms in (ours, theirs))

    def unlikeness(pair: Pair) -> int:
        here, there = pair
        is_joined = not ours[here].link and not theirs[there].link  # the `card` of `debit card`
        before, after = (our_words[here + step] != their_words[there + step] for step in (-1, 1))
        return 2 * after + (3 if is_joined else 1) * before

    pairs: dict[int, int] = {}
    taken = set()
    for here, there in sorted(options, key=unlikeness):
        if here not in pairs and there not in taken:
            pairs[here] = there
            taken.add(there)
    return list(pairs.items())


def _compounds(
    ours: Sequence[Term], our_rest: list[int], theirs: Sequence[Term], their_rest: list[int]
) -> list[Pair]:
    """`time zone` for `timezone`. It takes them out of the two rests."""
    pairs = []
    for here in our_rest[:]:
        if (
            here in our_rest
            and here + 1 in our_rest
            and ours[here].written.isalpha()
            and ours[here].written != "re"
        ):
            joined = vocabulary.meaning(ours[here].written + ours[here + 1].written)
            there = next(
                (
                    there
                    for there in their_rest
                    if vocabulary.meaning(_squashed(theirs[there].written)) == joined
                ),
                None,
            )
            if there is not None:
                pairs.append((here, there))
                our_rest.remove(here)
                our_rest.remove(here + 1)
                their_rest.remove(there)
    return pairs


def _pair_off(found: Alignment, match: Callable[[Term, Term], bool]) -> None:
    for here in found.our_rest[:]:
        for there in found.their_rest:
            if match(found.ours.terms[here], found.theirs.terms[there]):
                found.pairs.append((here, there))
                found.our_rest.remove(here)
                found.their_rest.remove(there)
                break


def _are_one_family(one: Term, other: Term, *, moved: bool) -> bool:
    """`invented` and `the inventor`. In one place, as `economic` for `economical`, it is another word."""
    if is_number(one.word) or is_number(other.word):
        return one.word[0].isalpha() and _squashed(one.written) == _squashed(other.written)
    if not _OTHER_ADVERBS.isdisjoint((one.written, other.written)):
        return False
    if any(term.word != vocabulary.meaning(term.written) for term in (one, other)):
        return False  # `turn on` and `turn off` are both written `turn`
    is_adverb = one.written.endswith("ly") != other.written.endswith("ly")
    is_recast = is_adverb or (one.link, one.article) != (other.link, other.article) or moved
    return is_recast and not _roots(one.written).isdisjoint(_roots(other.written))


def _squashed(written: str) -> str:
    """`F-150` is `F150`, and `Node.js` is `NodeJS`."""
    return re.sub(r"(?<=[a-z])[-./](?=\w)", "", written)


def _roots(written: str) -> set[str]:
    bare = _SUFFIX.sub("", written)
    return {vocabulary.stem(written), vocabulary.stem(bare), bare, written}
