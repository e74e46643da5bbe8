"""Dropping the oldest turns of a conversation."""

from collections.abc import Iterator
from typing import Any

from tailspan_gateway.edge import prompts
from tailspan_gateway.edge.token_counts import TokenCounter


def trim(items: list[Any], max_tokens: int, counter: TokenCounter) -> int:
    """Keeps system messages, the last turn, and the whole turns before it that fit. Says how many went."""
    cuts = _cuts(items)
    if not cuts:
        return 0
    keep_from = cuts.pop()
    left = max_tokens
    for cut in reversed([0, *cuts]):
        turn = [item for item in items[cut:keep_from] if not prompts.is_system(item)]
        left -= counter.count(prompts.texts(turn), left)
        if left < 0:
            break
        keep_from = cut
    before = len(items)
    items[:keep_from] = filter(prompts.is_system, items[:keep_from])
    return before - len(items)


def _cuts(items: list[Any]) -> list[int]:
    """The places where a turn starts and no tool call is still waiting for its result."""
    # Some servers number calls afresh in each turn, so a result belongs to the nearest call before it.
    called_at: dict[str, int] = {}
    cuts: list[int] = []
    for place, item in enumerate(items):
        if prompts.starts_turn(item):
            cuts.append(place)
        for call_id, is_result in _mentions(item):
            if not is_result:
                called_at[call_id] = place
            while is_result and cuts and cuts[-1] > called_at.get(call_id, place):
                cuts.pop()
    return cuts


def _mentions(item: Any) -> Iterator[tuple[str, bool]]:
    """The id of each tool call that the item makes or answers, and whether it answers."""
    if not isinstance(item, dict):
        return
    found = [(item.get("tool_call_id"), True), (item.get("call_id"), "output" in item)]
    if isinstance(calls := item.get("tool_calls"), list):
        found += [(call.get("id"), False) for call in calls if isinstance(call, dict)]
    for block in prompts.blocks(item):
        found += [(block.get("id"), False), (block.get("tool_use_id"), True)]
    yield from ((call_id, is_result) for call_id, is_result in found if isinstance(call_id, str))
