import pytest

from tailspan_core.records.budgets import Budgets
from tailspan_dashboard.editor.draft import Draft
from tests.support.budget_text import parse_budget

BUDGET = parse_budget("""
interactions:
  - name: chat
    owner: support
    match: {service: [a, b], span: POST /chat, attributes: {plan: pro}}
    percentile: 99.9
    total: 2s
    first_token_of: {service: model, attributes: {step: answer}}
    stages:
      - {name: retrieval, span: "retriev*", budget: 300.5ms, owner: search, hint: Look at the index.}
      - {name: tools, attributes: {kind: tool}, budget: 200ms, owner: agents, alongside: retrieval}
      - {name: log, service: audit, budget: 10ms, owner: audit, after_first_token: true}
  - {name: search, owner: search, total: 1s}
""").budget


@pytest.fixture
def draft():
    return Draft.of(Budgets(revision=3, interactions=BUDGET.interactions), BUDGET.interaction("chat"), "chat")


def test_an_edit_keeps_every_field_that_it_did_not_set(draft):
    assert draft.budget() == BUDGET

    draft.set_match("span", ["POST /v2/chat"])

    expected = BUDGET.model_dump()
    expected["interactions"][0]["match"]["span"] = "POST /v2/chat"
    assert draft.budget().model_dump() == expected


def test_alongside_follows_a_stage_that_is_renamed_or_removed(draft):
    first = next(iter(draft.stages))

    draft.set_stage(first, "name", "lookup")
    assert draft.budget().interactions[0].stages[1].alongside == ("lookup",)
    draft.remove_stage(first)
    assert draft.budget().interactions[0].stages[0].alongside == ()


def test_a_stage_moves_but_not_off_either_end(draft):
    retrieval, _, log = draft.stages

    draft.move_stage(retrieval, -1)
    draft.move_stage(log, 1)
    draft.move_stage(log, -1)

    assert [stage.name for stage in draft.budget().interactions[0].stages] == ["retrieval", "log", "tools"]


def test_stages_that_do_not_fit_are_a_problem_and_are_still_added_up(draft):
    draft.set("total", "300ms")

    assert "10.5ms more than its total" in draft.problems()[0]
    assert draft.outline().allotted("total").total_seconds() == 0.3105


def test_what_is_missing_is_named_without_the_words_of_yaml(draft):
    draft.set("owner", "")
    draft.add_stage()

    assert draft.problems() == [
        "The interaction needs an owner.",
        "Stage 4 needs a name.",
        "Stage 4 needs an owner.",
        "Stage 4 needs a budget.",
    ]


def test_a_name_that_another_interaction_has_is_a_problem(draft):
    draft.set("name", "search")

    assert draft.problems() == ["the interaction name 'search' is used twice"]


def test_deleting_an_interaction_leaves_the_others(draft):
    draft.remove()

    assert draft.budget().interactions == BUDGET.interactions[1:]


def test_a_suggestion_changes_a_known_stages_budget_and_nothing_else_about_it(draft):
    stages = (
        "[{name: tools, span: x, budget: 70ms, owner: svc}, {name: new, span: y, budget: 5ms, owner: svc}]"
    )
    (suggestion,) = parse_budget(
        f"interactions: [{{name: chat, owner: svc, total: 90ms, stages: {stages}}}]"
    ).budget.interactions

    draft.adopt(suggestion)

    edited = draft.budget().interactions[0]
    assert (edited.owner, edited.match, edited.total) == (
        "support",
        BUDGET.interactions[0].match,
        suggestion.total,
    )
    assert [(stage.owner, stage.budget_ms) for stage in edited.stages] == [("agents", 70), ("svc", 5)]
    assert edited.stages[0].attributes == {"kind": "tool"}
