"""How long four labellers wait for their next row, on 100,000 rows, while the figures refresh."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from gbald.campaign import Campaign
from served import Server, until

ROWS, COLUMNS, CLASSES, LABELS, AUDITED = 100_000, 384, 50, 500, 50
PEOPLE, ANSWERS, SECONDS_AN_ANSWER = ("a", "b", "c", "d"), 50, 0.5


def test_four_labellers(benchmark, tmp_path):
    rng = np.random.default_rng(0)
    truth = rng.integers(CLASSES, size=ROWS)
    X = rng.normal(size=(CLASSES, COLUMNS)).astype(np.float32)[truth]
    X += 3 * rng.standard_normal((ROWS, COLUMNS), np.float32)
    names = [f"class {code}" for code in range(CLASSES)]
    campaign = Campaign.create(tmp_path, X, classes=names)
    campaign.teach({row: names[truth[row]] for row in range(LABELS)})
    # With a finished audit, each refresh of the figures also measures the present model on it.
    campaign.teach({row: names[truth[row]] for row in campaign.audit(AUDITED).rows})
    accuracies = set()

    def label(name):
        """The time from sending each answer until it is on disk and another row is at hand."""
        tab, waits = {"tab": name, "name": name, "review": False}, []
        pauses = np.random.default_rng(ord(name)).uniform(0.5, 1.5, ANSWERS) * SECONDS_AN_ANSWER

        def next_rows():
            return server.call("hand", **tab)["items"]

        rows = until(next_rows)
        for number, pause in enumerate(pauses):
            time.sleep(pause)
            if number % 4 == 0:  # The page asks every two seconds.
                accuracies.add(json.dumps(server.call("overview")["estimate"]))
                rows = next_rows()
            row, start = rows[0]["row"], time.perf_counter()
            answer = {"key": f"{name}{number}", "row": row, "label": names[truth[row]], "added": []}
            rows = server.call("answer", **tab, **answer)["items"] or until(next_rows)
            waits.append(time.perf_counter() - start)
        return waits

    with Server("label", tmp_path) as server, ThreadPoolExecutor(len(PEOPLE)) as people:
        waits = benchmark.pedantic(lambda: list(people.map(label, PEOPLE)), rounds=1)
    milliseconds = 1000 * np.percentile(waits, [50, 95, 100])
    benchmark.extra_info.update(zip(("median_ms", "p95_ms", "most_ms"), milliseconds, strict=True))
    benchmark.extra_info["figures_seen"] = len(accuracies - {"null"})
    print(json.dumps(benchmark.extra_info))
    assert len(campaign.export(answers=True)["row"]) == LABELS + AUDITED + len(PEOPLE) * ANSWERS
