"""How often `tailspan compare` names the faulty service first, beside two naive methods.

The cases are Nezha's (Yu et al., FSE 2023), who injected and labelled the faults: a folder with
`baseline.csv.gz`, one such file a fault, and `cases.json`. The rules of `compare` were developed on them.
"""

import argparse
import csv
import gzip
import json
import os
import random
import time
from collections import Counter
from pathlib import Path

from tailspan_budgets.analysis.charges import Charger
from tailspan_budgets.analysis.comparison import compare, compare_requests
from tailspan_budgets.analysis.traces import assemble
from tailspan_core.spans import Span

_TARGET = 33
_QUICK_CASES = 3


def read_case(path: Path) -> list[Span]:
    with gzip.open(path, "rt") as lines:
        return [
            Span(
                trace_id=row["TraceID"],
                span_id=row["SpanID"],
                parent_id="" if row["ParentID"] == "root" else row["ParentID"],
                service=row["PodName"].rsplit("-", 2)[0],
                name=row["OperationName"],
                start_ns=int(row["StartTimeUnixNano"]),
                end_ns=int(row["EndTimeUnixNano"]),
            )
            for row in csv.DictReader(lines)
        ]


def _own_time_by_service(spans: list[Span]) -> dict[str, float]:
    """Each span's length less its children's, as a mean over the traces."""
    traces, totals_ns = assemble(spans), Counter[str]()
    for trace in traces:
        for span in trace.spans:
            inside_ns = sum(child.end_ns - child.start_ns for child in trace.children.get(span.span_id, ()))
            totals_ns[span.service] += max(0, span.end_ns - span.start_ns - inside_ns)
    return {service: total_ns / len(traces) for service, total_ns in totals_ns.items()}


def _false_alarms(baseline: list[Span], trials: int) -> int:
    traces, rng = assemble(baseline), random.Random(0)
    requests = Charger(traces).requests(traces)
    half, alarms = len(requests) // 2, 0
    for _ in range(trials):
        rng.shuffle(requests)
        alarms += compare_requests(requests[:half], requests[half:]).suspects[0].confident
    return alarms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="default: $TAILSPAN_TEST_DATA/traces/nezha")
    parser.add_argument("--quick", action="store_true", help=f"the first {_QUICK_CASES} cases only")
    arguments = parser.parse_args()
    data = os.environ.get("TAILSPAN_TEST_DATA")
    if not (folder := arguments.folder or (data and Path(data, "traces/nezha"))):
        print("Skipped: give the folder of cases, or set TAILSPAN_TEST_DATA.")
        return

    cases = json.loads((folder / "cases.json").read_text())[: _QUICK_CASES if arguments.quick else None]
    baseline = read_case(folder / "baseline.csv.gz")
    usual_ns = _own_time_by_service(baseline)
    right: Counter[str] = Counter()
    started_s, cpu_started_s = time.perf_counter(), time.process_time()
    for case in cases:
        current = read_case(folder / case["file"])
        first, own_ns = compare(baseline, current).suspects[0], _own_time_by_service(current)
        grown_ns = {service: time_ns - usual_ns.get(service, 0) for service, time_ns in own_ns.items()}
        named = {
            "tailspan compare": first.service,
            "tailspan compare, and confident": first.service if first.confident else None,
            "largest growth in own time": max(grown_ns, key=grown_ns.__getitem__),
            "largest own time": max(own_ns, key=own_ns.__getitem__),
        }
        right.update({method: int(service == case["service"]) for method, service in named.items()})
        if first.service != case["service"]:
            print(f"Missed {case['file']}: {case['fault']} in {case['service']}, named {first.service}")

    print(f"Faulty service named first, of {len(cases)} cases (target: {_TARGET} of 36)")
    for method, count in right.items():
        print(f"  {method:<34}{count:>3}")
    trials = 10 if arguments.quick else 500
    print(f"Confident between random halves of the baseline: {_false_alarms(baseline, trials)} of {trials}")
    print(f"Took {time.perf_counter() - started_s:.0f} s, {time.process_time() - cpu_started_s:.0f} s of CPU")


if __name__ == "__main__":
    main()
