import csv
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailspan_gateway.cache.guard.reading import read
from tailspan_gateway.cache.guard.rules import learned_objection, strict_objection, substitute
from tests.support.encoder import real_encoder

DATA = Path(__file__).parents[3] / "benchmarks" / "cache_data"


def rows(name):
    with (DATA / name).open(encoding="utf-8", newline="") as file:
        return [(row["first"], row["second"]) for row in csv.DictReader(file)]


def pairs(name):
    """The model-written pairs that the threshold of `strict` would let through."""
    embed = real_encoder().embed
    return [(one, other) for one, other in rows(name) if embed(one).vector @ embed(other).vector >= 0.95]


def test_no_near_miss_passes_but_for_added_words_which_learned_mode_leaves_to_its_rule():
    near_misses = pairs("near_misses.csv")
    assert len(near_misses) >= 100
    left_to_the_rule = set()
    for pair in near_misses:
        for one, other in (map(read, pair), map(read, reversed(pair))):
            assert strict_objection(one, other), pair
            if not (learned_objection(one, other) or substitute(one, other)):
                assert len(one.terms) != len(other.terms), pair
                assert one.words != other.words, pair
                left_to_the_rule.add(pair)
    assert len(left_to_the_rule) <= 14, left_to_the_rule


def test_most_rewordings_pass():
    rewordings = pairs("rewordings.csv")
    passed = [pair for pair in rewordings if strict_objection(*map(read, pair)) is None]
    assert len(rewordings) >= 100
    assert len(passed) >= max(220, 0.8 * len(rewordings))


@pytest.mark.parametrize(
    ("one", "other", "reason"),
    [
        ("Where is order 48213?", "I am waiting for order 48231", "number"),
        ("What is the fee for the Gold card?", "How much does Platinum cost a year?", "name"),
        ("Are you open on Monday?", "Can I come in on Tuesday?", "date"),
        ("How far is it in miles?", "Give me the distance in km", "unit"),
        ("Which plans have support?", "I want a plan that has no support", "negation"),
        ("How do I enable alerts?", "I want to disable those alerts on my phone", "opposite"),
        ("I need a flight from Oslo to Rome", "Is there a cheap way to get to Oslo from Rome?", "swap"),
        ("Wo ist mein Paket?", "Wo bleibt mein Paket?", "language"),
        ("Where is my parcel?", "I am still waiting for the delivery", None),
        ("Wo ist mein Paket?", "wo ist mein Paket", None),
    ],
)
def test_learned_mode_allows_other_words_but_no_other_facts(one, other, reason):
    assert learned_objection(read(one), read(other)) == reason


WORDS = (
    "not only to from by if and or 's of the my is was paid one 2 $ - ! ? , \" Alice how can I you just a few"
)


@given(st.lists(st.sampled_from(WORDS.split()) | st.text(max_size=4), max_size=12), st.data())
def test_any_text_can_be_read_and_matches_itself(words, data):
    one, other = read(" ".join(words)), read(" ".join(data.draw(st.permutations(words))))
    assert strict_objection(one, one) is None
    assert strict_objection(one, other) or not learned_objection(one, other)


@pytest.mark.parametrize("text", ["", "?", "Is it?", "you", "Can you do it for me?"])
def test_a_text_of_form_words_alone_matches_only_itself(text):
    for objection in (strict_objection, learned_objection):
        assert objection(read(text), read(text)) is None
        assert objection(read(text), read("Was it you or was it there?"))


def test_strict_refuses_the_misses_that_share_their_words():
    served = [
        (one, other)
        for pair in rows("subtle_misses.csv")
        for one, other in (pair, pair[::-1])
        if strict_objection(read(one), read(other)) is None
    ]
    assert not served


@pytest.mark.parametrize(
    ("one", "same", "other"),
    [
        (
            "Can I cover my colleague's shift?",
            "Can I cover the shift of my colleague?",
            "Can my colleague cover my shift?",
        ),
        ("Does the bank charge a fee?", "Is a fee charged by the bank?", "Is the bank charged a fee?"),
        (
            "Should I lend money to my cousin?",
            "Should I lend my cousin money?",
            "Should my cousin lend me money?",
        ),
        (
            "How do I pay the bill for my phone?",
            "How do I pay my phone bill?",
            "How do I pay my bill by phone?",
        ),
        (
            "Show flights from Oslo to Rome",
            "Show flights to Rome from Oslo",
            "Show flights to Oslo from Rome",
        ),
        ("How do I turn on alerts?", "How can I turn alerts on?", "How can I turn alerts off?"),
        ("What is my PUK code?", "Tell me my PUK code", "What is a PUK code?"),
        ("Who can prescribe insulin?", "Who can insulin be prescribed by?", "Who can be prescribed insulin?"),
        ("What does \\d match in Perl?", "In Perl, what does \\d match?", "What does \\D match in Perl?"),
    ],
)
def test_strict_tells_a_rewording_from_a_miss_in_the_same_words(one, same, other):
    assert strict_objection(read(one), read(same)) is None
    assert strict_objection(read(one), read(other))


@pytest.mark.parametrize(
    ("one", "same", "other"),
    [
        ("Can I ski on my own?", "Can I ski by myself?", "Can I ski on my own land?"),
        ("What is time in general?", "What is time generally?", "What is time in general relativity?"),
        ("How do I book for March 3rd?", "How can I book for 3 March?", "How do I book for March 2nd?"),
        ("Is it open twenty-four hours?", "Is it open 24 hours?", "Is it open 20 hours?"),
        ("Does the inn have a bar?", "Is there a bar at the inn?", "Is there an inn at the bar?"),
        (
            "Can I stack a box on a tray?",
            "Can a box be stacked on a tray?",
            "Can a tray be stacked on a box?",
        ),
        (
            "Is every field a ring?",
            "Is it true that every field is a ring?",
            "Is it true that every ring is a field?",
        ),
        (
            "What does the ?? operator do?",
            "Tell me what the ?? operator does",
            "What does the ?. operator do?",
        ),
    ],
)
def test_strict_reads_another_build_of_a_sentence_without_losing_its_point(one, same, other):
    assert strict_objection(read(one), read(same)) is None
    assert strict_objection(read(one), read(other))
