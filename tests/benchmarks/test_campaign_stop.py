"""How often a campaign that searches says "stop" before it has its recall. Run with ``-s``.

Each review is screened five times, from one relevant and one irrelevant record that the seed picks.
A batch is a tenth of what has been read, and at least 10 rows. It is cut short where the test could
pass, so a run ends at about the first row at which ``status`` would allow it.
"""

import functools

import numpy as np
import pandas as pd

from gbald.campaign import Campaign
from gbald.campaign._doubts import open_doubts
from gbald.campaign._search import measure_search
from gbald.campaign._snapshot import Snapshot, Workspace
from gbald.datasets import REVIEWS, load

SEEDS = range(5)
RECALL = CONFIDENCE = 0.95


def screen(folder, pool, is_relevant, seed):
    """Read until the campaign says to stop. Return the recall and the share that is unread."""
    campaign = Campaign.create(folder, pool, find="yes", classes=["yes", "no"], seed=seed)
    rng = np.random.default_rng(seed)
    rows = [int(rng.choice(np.flatnonzero(side))) for side in (is_relevant, ~is_relevant)]
    while True:
        campaign.teach({row: "yes" if is_relevant[row] else "no" for row in rows})
        # This is the part of `status` that decides. The rest would take most of the time.
        now = Snapshot.take(Workspace.open(folder))
        doubts = open_doubts(now)
        search = measure_search(now, "yes", doubts, RECALL, CONFIDENCE)
        if search.may_stop:
            break
        size = min(max(10, search.read // 10), search.misses_to_stop)
        size = size or sum(len(doubt.rows) for doubt in doubts) or 1
        rows = campaign.next(size).rows
    assert campaign.status().may_stop
    return search.found / is_relevant.sum(), 1 - search.read / len(is_relevant)


def runs_of(name, data_folder, folder, seeds=SEEDS):
    data, pool = load(name, data_folder), folder / f"{name}.csv"
    # With ids, a record that has neither title nor abstract is still a row.
    pd.DataFrame(data.x, columns=["title", "abstract"]).to_csv(pool, index_label="id")
    for seed in seeds:
        recall, unread = screen(folder / f"{name}-{seed}", pool, data.y == 1, seed)
        print(f"{name}, seed {seed}: recall {recall:.1%}, unread {unread:.1%}", flush=True)
        yield {"review": name, "recall": recall, "short": recall < RECALL, "unread": unread}


def test_a_campaign_seldom_stops_short(benchmark, shared_data, tmp_path, monkeypatch):
    # The pool stays open between rounds, as it does for the labelling page.
    monkeypatch.setattr(Workspace, "open", functools.lru_cache(1)(Workspace.open))

    def study():
        return pd.DataFrame(run for name in REVIEWS for run in runs_of(name, shared_data, tmp_path))

    runs = benchmark.pedantic(study, rounds=1)
    print(
        f"{len(runs)} runs, {runs['short'].sum()} short, lowest recall {runs['recall'].min():.1%}, "
        f"left unread {runs['unread'].mean():.1%}"
    )
    assert runs["short"].mean() <= 1 - CONFIDENCE
