"""Questions for the cache's tests, and a provider whose answer names the call that made it."""

import itertools

from tests.support.upstream import answer

QUESTION = "How do I reset my password?"
REWORDED = "How can I reset my password?"
_THINGS = """parcel refund password invoice warranty subscription voucher battery printer keyboard
    passport visa suitcase hotel rental pension mortgage insurance
    prescription vaccine garden boiler bicycle piano"""
_FRAMES = (
    "How do I get help with my {}?",
    "I have a question about my {}",
    "Can you tell me something about the {}?",
    "Who can I talk to about a {}?",
    "I need some advice on the {}",
    "There is a problem with my {}",
    "Where is the information about my {}?",
    "My {} is giving me trouble",
)
_ENDINGS = ("", " It is urgent.", " I am confused.", " Sorry to bother you.", " I looked on the site.")


def numbered_answers():
    calls = itertools.count(1)
    return lambda request: answer(request, f"This is answer {next(calls)}.")


def ask(gateway, text=QUESTION, headers=None, before=(), **body):
    return gateway.chat(headers, messages=[*before, {"role": "user", "content": text}], **body)


def result(reply):
    assert reply.status_code == 200, reply.text
    return reply.headers["x-tailspan-cache"]


def said(reply):
    return reply.json()["choices"][0]["message"]["content"]


def support_log():
    """960 distinct questions on 24 topics, each with its topic."""
    return [
        (frame.format(thing) + ending, thing)
        for thing, frame, ending in itertools.product(_THINGS.split(), _FRAMES, _ENDINGS)
    ]
