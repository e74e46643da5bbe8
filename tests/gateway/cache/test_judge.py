import math

import numpy as np
import pytest

from tailspan_gateway.cache.guard.reading import read
from tailspan_gateway.cache.keys import Label
from tailspan_gateway.cache.semantic.answers import read_answer
from tailspan_gateway.cache.semantic.memory import Memory
from tailspan_gateway.cache.semantic.neighbours import Neighbours
from tests.support.encoder import real_encoder

SIGNATURE = (
    " Thank you for contacting Acme support. If there is anything else that we can do for you, reply to this "
    "message or visit our help centre, where our friendly team is always happy to assist."
)


def told(memory, question, answer=None, now_s=0, has_answer=lambda key: True):
    """The search for the question and, given an answer, whether the judge found it the candidate's."""
    encoder = real_encoder()
    search = memory.search(Label("", "", ""), "", read(question), encoder.embed(question).vector, has_answer)
    if answer is None:
        return search
    return memory.learn(search, memory.add(search, question, now_s), read_answer(answer, encoder))


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("You can send it back within 30 days.", "Returns are accepted for 30 days after delivery.", True),
        (
            "You can send it back within 30 days.",
            "Sure! You can send it back within 30 days, for free.",
            True,
        ),
        ("You can send it back within 30 days.", "You can send it back within 14 days.", False),
        ("You can send it back to us.", "You cannot send it back to us.", False),
        ("Yes, we take returns of this item.", "No, this item is a final sale, with returns closed.", False),
        ("Take it to our shop in Leeds.", "Take it to our shop in York.", False),
        ("You can send it back within 30 days.", "The weather is fine today.", False),
    ],
)
def test_the_judge_allows_rewording_but_no_other_facts(first, second, same):
    memory = Memory(100, math.inf)
    told(memory, "How do I return an item?", first)
    assert told(memory, "How can I return an item?", second) == same


def test_a_shared_signature_does_not_make_answers_the_same():
    memory = Memory(100, math.inf)
    for topic in ("parking", "invoices", "passwords", "gift cards", "opening hours", "sizes", "jobs", "pets"):
        told(memory, f"Tell me about {topic}", f"See the page on {topic}.{SIGNATURE}")
    told(memory, "Can I change my order?", f"Edit it before it ships.{SIGNATURE}")
    assert not told(memory, "Can I change the address of my order?", f"Phone the courier.{SIGNATURE}")


def test_a_question_outlives_its_answer_and_is_served_by_its_groups_newest():
    memory, answer = Memory(100, math.inf), "Use the link on the sign-in page."
    told(memory, "I forgot my password", answer)
    told(memory, "My password slipped my mind and I am locked in a loop", answer)
    search = told(memory, "I have forgotten the password", has_answer=lambda key: "slipped" in key)
    assert "slipped" in search.candidate.question.key
    assert search.candidate.features["passes_learned"]
    assert search.candidate.features["cosine"] > 0.85


def test_the_oldest_questions_go_past_the_cap_or_the_time():
    memory = Memory(3, keep_s=100)
    for second, topic in enumerate(("cats", "dogs", "fish", "birds")):
        told(memory, f"Tell me about {topic}", topic, now_s=second)
    assert len(memory) == 3
    memory.forget_old(102.5)
    assert [question.key for question, _ in told(memory, "Tell me about cats").neighbours] == [
        "Tell me about birds"
    ]


def test_the_first_pass_finds_what_an_exact_scan_does_as_vectors_come_and_go():
    chance = np.random.default_rng(0)
    vectors = chance.normal(size=(50, 384)).repeat(60, axis=0) + 0.8 * chance.normal(size=(3000, 384))
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
    index, held = Neighbours(384), chance.permutation(3000).tolist()
    for row in held:
        index.add(row, vectors[row])
    for size in (2500, 500, 50):
        while len(held) > size:
            index.remove(held.pop(0))
        for asked in held[:20]:
            query = vectors[asked] + vectors[asked ^ 1] / 2
            assert index.nearest(query, 1)[0][0] == held[np.argmax(vectors[held] @ query)]
