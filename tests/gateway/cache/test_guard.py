import csv
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailspan_gateway.cache.guard.reading import read
from tailspan_gateway.cache.guard.rules import learned_objection, strict_objection, substitute
from tests.support.encoder import real_encoder

DATA = Path(__file__).parents[3] / "benchmarks" / "cache_data"


def pairs(name):
    """The model-written pairs that the threshold of `strict` would let through."""
    with (DATA / name).open(encoding="utf-8", newline="") as file:
        rows = [(row["first"], row["second"]) for row in csv.DictReader(file)]
    embed = real_encoder().embed
    return [(one, other) for one, other in rows if embed(one).vector @ embed(other).vector >= 0.95]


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
    assert len(passed) >= max(195, 0.8 * len(rewordings))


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
