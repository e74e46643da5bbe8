import json

import pytest
import yaml

from tailspan_gateway.probe.findings import findings_of
from tailspan_gateway.probe.sampling import Sample, TargetName
from tests.support import wire
from tests.support.cli import tailspan
from tests.support.gateway import settings_for
from tests.support.upstream import DROP, HANG, Upstream, answer, failure, stream


@pytest.fixture
def probe(tmp_path):
    def run(settings, *arguments):
        (tmp_path / "tailspan.yaml").write_text(yaml.safe_dump({"gateway": settings}))
        return tailspan("probe", "-c", tmp_path / "tailspan.yaml", *arguments)

    return run


@pytest.mark.parametrize(
    ("name", "content"), [("p.csv", "id;Prompt\n1;A, or not\n2;B\n"), ("p.txt", "A, or not\n\nB")]
)
def test_each_target_gets_the_prompts_in_its_own_protocol(probe, tmp_path, name, content):
    (tmp_path / name).write_text(content)
    with Upstream(lambda request: answer(request, wait=0.05)) as slow, Upstream() as anthropic:
        settings = settings_for(slow, anthropic)
        settings["upstreams"]["u1"]["api"] = "anthropic"
        result = probe(settings, tmp_path / name, "-n", 3, "--system", "Be brief.", "--json")
    first, second = json.loads(result.stdout)["targets"]
    assert (first["model"], first["errors"], second["errors"]) == ("model-u0", [], [])
    assert 45 <= first["ttft"]["p50_ms"] <= first["total"]["p50_ms"]
    assert first["tokens_per_second"] > 0
    assert sorted(request.body["messages"][1]["content"] for request in slow.requests) == [
        "A, or not"
    ] * 2 + ["B"]
    assert {(each.path, each.body["system"]) for each in anthropic.requests} == {
        ("/v1/messages", "Be brief.")
    }


@pytest.mark.parametrize(
    ("script", "timeout", "note"),
    [
        (failure(429, "Slow \x1b[2Jdown, sk-provider-key"), "90s", "2 × 429: Slow \ufffd[2Jdown, [redacted]"),
        (stream(wire.chunk(content="Hi"), DROP), "90s", "2 × stream_broken"),
        (stream(wire.chunk(content="Hi"), HANG), "100ms", "_timeout"),
    ],
)
def test_errors_are_counted_and_explained(probe, script, timeout, note):
    with Upstream(script) as upstream:
        settings = settings_for(upstream)
        settings["upstreams"]["u0"]["api_key"] = "sk-provider-key"
        result = probe(settings, "-p", "Hi", "-n", 2, "--timeout", timeout)
    assert result.exit_code == 0
    assert "2/2" in result.stdout
    assert note in result.stdout


@pytest.mark.parametrize(
    ("stall_s", "p99_ms", "hedged_ms", "pays"), [(5, 5000, 400, True), (0.3, 300, 300, False)]
)
def test_hedging_pays_only_where_the_tail_is_long(stall_s, p99_ms, hedged_ms, pays):
    name = TargetName("main", "model")
    times_s = [0.2] * 95 + [stall_s] * 5
    findings = findings_of({"chat": [name]}, {name: [Sample(each, each + 2, tokens=101) for each in times_s]})
    (hedge,) = findings.hedging
    assert (hedge.delay_ms, hedge.ttft_p99_ms, hedge.hedged_ttft_p99_ms) == (200, p99_ms, hedged_ms)
    assert (hedge.extra_calls, hedge.pays, findings.targets[0].tokens_per_second) == (0.05, pays, 50)


def test_it_says_when_there_is_nothing_to_probe(probe):
    assert "nothing to probe" in probe({}).stderr
    with Upstream() as upstream:
        result = probe(settings_for(upstream), "--model", "chta")
    assert (result.exit_code, upstream.requests) == (2, [])
    assert "did you mean 'chat'" in result.stderr
