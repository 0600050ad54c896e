"""Checking a model's labels on the labelling page, without a browser."""

import pandas as pd

from checked_guesses import simulated
from gbald._web import refill
from gbald._web.service import LabelService
from gbald.campaign import Campaign
from served import until


def test_the_page_shows_no_guess_and_ends_when_the_check_is_finished(tmp_path, monkeypatch):
    # A labeller who answers at once would be given most of this small pool in advance.
    monkeypatch.setattr(refill, "MOST_ROWS", refill.LEAST_ROWS)
    guesses, confidence, truth = simulated(120, accuracy=0.97)
    pool = pd.DataFrame({"id": [f"r{row}" for row in range(120)], "said": guesses})
    pool = pool.assign(sure=confidence, link=[f"https://example.org/{n}" for n in range(120)])
    campaign = Campaign.create(
        tmp_path, pool, guesses="said", confidence="sure", max_error=0.2, classes=[0, 1, 2]
    )
    with LabelService(campaign.folder) as service:

        def next_reply():
            assert service.overview()["problem"] == ""
            reply = service.hand("tab", "ann", False)
            return reply if reply["items"] or campaign.status().may_stop else None

        while items := until(next_reply)["items"]:
            for item in items:
                assert item["suggestions"] == []
                assert not any(name in str(item) for name in ("said", "sure"))
                row = item["row"]
                service.answer("tab", "ann", False, f"key{row}", row, str(truth[row]), [])
    sources = campaign.export()["label_source"]
    assert sources.count("model") + sources.count("person") == 120
    assert sources.count("model") > 50
    assert {batch.strategy for batch in campaign.status().batches} == {"check"}
