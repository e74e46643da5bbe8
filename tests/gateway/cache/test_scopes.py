"""No hit crosses a scope, whatever differs between two requests."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.cache import QUESTION, REWORDED, ask, numbered_answers, result, said
from tests.support.gateway import run_gateway, settings_for
from tests.support.upstream import Upstream

# Joined without care, the first two would be one scope.
CALLERS = [("ab", "c", "en"), ("a", "bc", "en"), ("a", "c", "en"), ("a", "c", "fr")]
KEYS = [
    {"key": f"test-key-{number}", "tenant": tenant, "role": role, "locale": locale}
    for number, (tenant, role, locale) in enumerate(CALLERS)
]
CHOICES = {
    "caller": [key["key"] for key in KEYS],
    "interaction": ["faq", "sales"],
    "version": ["1", "2"],
    "model": ["chat", "other"],
    "before": [
        [],
        [{"role": "system", "content": "Be brief."}],
        [{"role": "developer", "content": "Be brief."}],
        [{"role": "user", "content": QUESTION}, {"role": "assistant", "content": "Which one?"}],
    ],
    "body": [{}, {"temperature": 0}, {"seed": 1}, {"user": "u1"}, {"tools": []}, {"max_tokens": 50}],
}
SCOPES = st.fixed_dictionaries({name: st.sampled_from(values) for name, values in CHOICES.items()})


@pytest.fixture(scope="module")
def gateway():
    with Upstream(numbered_answers()) as upstream:
        config = settings_for(upstream, keys=KEYS, cache={"mode": "strict", "tuner": "off", "ttl": "1h"})
        config["models"]["other"] = config["models"]["chat"]
        with run_gateway(config) as running:
            running.origins = {}
            yield running


def send(gateway, scope, text):
    headers = {
        "authorization": f"Bearer {scope['caller']}",
        "x-tailspan-interaction": scope["interaction"],
        "x-tailspan-cache-version": scope["version"],
    }
    reply = ask(gateway, text, headers, scope["before"], model=scope["model"], **scope["body"])
    assert gateway.origins.setdefault(said(reply), scope) == scope
    return reply


@settings(max_examples=60)
@given(scope=SCOPES, changed=st.sampled_from(list(CHOICES)), data=st.data())
def test_an_answer_is_served_only_in_the_scope_that_stored_it(gateway, scope, changed, data):
    neighbour = scope | {changed: data.draw(st.sampled_from(CHOICES[changed]))}
    send(gateway, scope, QUESTION)
    send(gateway, neighbour, data.draw(st.sampled_from([QUESTION, REWORDED])))
    assert result(send(gateway, scope, REWORDED)) == "hit"
