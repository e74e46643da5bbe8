import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tailspan_core.budget_files import dump_budget, load_budget
from tailspan_core.errors import InputError, TooLargeError
from tailspan_core.patterns import matches
from tests.support.budget_text import parse_budget

BUDGET = """\
interactions:
  - name: support-chat
    owner: support
    match: {service: chat-api, span: "POST /chat"}
    percentile: 99
    total: 2000ms
    ttft: 1000ms
    stages:
      - {name: auth, span: auth, budget: 50ms, owner: identity}
      - {name: retrieval, span: "retriev*", budget: 300ms, owner: search, timeout: 600ms}
      - {name: tools, span: "execute_tool *", budget: 200ms, owner: agents, alongside: retrieval}
      - {name: first-token, span: "chat *", phase: first_token, budget: 600ms, owner: inference}
      - {name: generation, span: "chat *", phase: generation, budget: 900ms, owner: inference}
"""


def interaction(text=BUDGET):
    return parse_budget(text).budget.interactions[0]


def test_other_gets_what_the_stages_leave_and_a_group_counts_as_its_largest():
    assert interaction().other_budget_ms("total") == 2000 - 50 - 300 - 600 - 900
    assert interaction().other_budget_ms("ttft") == 1000 - 50 - 300 - 600


def test_a_stage_after_the_first_token_need_not_fit_in_ttft():
    marked = BUDGET.replace("budget: 50ms,", "budget: 150ms, after_first_token: true,")
    assert interaction(marked).other_budget_ms("ttft") == 100


@pytest.mark.parametrize("written", ["99", "p99", "P99", "0.99", "99%", "99th", "99.0"])
def test_a_percentile_is_read_however_it_is_spelled(written):
    assert interaction(BUDGET.replace("percentile: 99", f"percentile: {written}")).percentile == 99


@pytest.mark.parametrize(
    "content",
    [
        BUDGET.encode("utf-8-sig"),
        BUDGET.encode("utf-16"),
        BUDGET.replace("\n", "\r\n").encode(),
        BUDGET.replace("\n", "\n\n").encode(),
        f"---\n# Our budgets\n{BUDGET}---\n".encode(),
        BUDGET.replace("owner:", "Owner:").replace("first_token,", "First-Token,").encode(),
    ],
)
def test_a_file_as_people_save_it_reads_as_a_clean_one(tmp_path, content):
    (tmp_path / "budgets.yaml").write_bytes(content)
    assert load_budget(tmp_path / "budgets.yaml") == parse_budget(BUDGET)


def test_words_that_yaml_would_convert_stay_text():
    text = BUDGET.replace("owner: support", "owner: no").replace("name: support-chat", "name: 1.10")
    assert (interaction(text).name, interaction(text).owner) == ("1.10", "no")


def test_a_budget_never_reads_the_environment(monkeypatch):
    monkeypatch.setenv("SECRET", "hunter2")
    assert interaction(BUDGET.replace("owner: support", "owner: ${SECRET}")).owner == "${SECRET}"


def test_stages_can_share_keys_through_an_anchor():
    text = BUDGET.replace("- {name: first-token", "- &model {name: first-token").replace(
        'span: "chat *", phase: generation, budget: 900ms, owner: inference',
        "<<: *model, phase: generation, budget: 900ms",
    )
    assert parse_budget(text) == parse_budget(BUDGET)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("total: 2000ms", "total: 2000", "line 6: total: '2000' has no unit"),
        ("total: 2000ms", "totl: 2000ms", "line 6: unknown key 'totl'; did you mean 'total'?"),
        ("ttft: 1000ms", "total: 3s", "line 7: the key 'total' is given twice"),
        ("    ttft", "\tttft", "line 7: not valid YAML"),
        ("    ttft", "\tttft", "holds a tab"),
        ("percentile: 99", "percentile: 100", "line 5: percentile: '100' is not a percentile"),
        (", owner: search", "", "line 10: the key 'owner' is missing"),
        ("total: 2000ms", "total: 1800ms", "line 6: the stages of 'support-chat' add up to 1850ms"),
        ("ttft: 1000ms", "ttft: 900ms", "line 7: the stages before the first token"),
        ("ttft: 1000ms", "ttft: 3s", "line 7: the ttft of 'support-chat' is longer"),
        ("alongside: retrieval", "alongside: retreival", "line 11: stage 'tools' is alongside 'retreival'"),
        ("name: tools", "name: auth", "line 11: the stage name 'auth' is used twice"),
        ("name: auth", "name: other", "line 9: the stage name 'other' is kept"),
        ("span: auth, ", "", "line 9: stage 'auth' selects nothing"),
        ("phase: generation", "phase: decode", "line 13: phase: expected 'first_token'"),
        ("budget: 50ms", "budget: 0ms", "line 9: budget: the duration must be above zero"),
        ('"retriev*"', "*retrieval", "Put quotes around"),
        ("    total: 2000ms\n    ttft: 1000ms\n", "", "line 2: interaction 'support-chat' has no target"),
        ('"retriev*"', "“retriev*”", "line 10: the value is in curly quotes"),
        ("name: support-chat", "name:\u00a0support-chat", "no-break space"),
        ("interactions:", "```yaml\ninteractions:", "Remove the ``` lines"),
        (BUDGET, "", "line 1: the key 'interactions' is missing"),
        (BUDGET, "just words", "line 1: expected keys with values"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_line(old, new, message):
    with pytest.raises(InputError, match=re.escape(message)) as caught:
        parse_budget(BUDGET.replace(old, new), "team.yaml")
    assert str(caught.value).startswith("team.yaml, line ")
    assert "\n" not in str(caught.value)


def alias_bomb():
    levels = [f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 9)}]" for n in range(1, 12)]
    return "\n".join(["k0: &k0 [x]", *levels])


@pytest.mark.parametrize(
    "text",
    [alias_bomb(), "a: &a [*a]", "[" * 100 + "]" * 100, "# padding\n" * 200_000],
    ids=["alias bomb", "alias loop", "deep", "large"],
)
def test_a_file_past_a_limit_is_refused(text):
    with pytest.raises(TooLargeError, match="limit"):
        parse_budget(text)


@example("“quoted”")
@given(st.text(min_size=1, max_size=40).filter(lambda name: name.strip() == name))
def test_an_exported_budget_reads_back_whatever_its_names(name):
    budget = parse_budget(BUDGET).budget
    budget = budget.model_copy(update={"interactions": (interaction().model_copy(update={"name": name}),)})
    assert parse_budget(dump_budget(budget, revision=7)) == (budget, 7)


@given(st.integers(0, len(BUDGET)), st.integers(0, 20), st.text("{}[]:,&*!|>'\"%@`#?-<\n\t a1", max_size=6))
def test_a_damaged_file_is_read_or_refused_with_its_name(start, length, inserted):
    try:
        outcome = parse_budget(BUDGET[:start] + inserted + BUDGET[start + length :], "team.yaml").budget
    except InputError as error:
        outcome = str(error)
    assert outcome.startswith("team.yaml") if isinstance(outcome, str) else outcome.interactions


@given(st.text("ab*.[?", max_size=6), st.text("ab*.[?\n", max_size=6))
def test_only_the_star_is_special_in_a_pattern(pattern, text):
    expression = ".*".join(re.escape(part) for part in pattern.split("*"))
    assert matches(pattern, text) == bool(re.fullmatch(expression, text, re.DOTALL))
