import csv
from pathlib import Path

import numpy as np
import pytest

from browsing import Tab
from gbald.campaign import Campaign


@pytest.fixture
def make_campaign(tmp_path):
    """A campaign on a table whose rows lie left or right of zero, by the parity of their number."""

    def make(rows=60, **options):
        noise = np.random.default_rng(0).normal(size=(rows, 2)).round(3)
        lines = [(f"r{row}", x + (4 if row % 2 else -4), y) for row, (x, y) in enumerate(noise)]
        with Path(tmp_path, "pool.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("id", "x", "y"), *lines])
        return Campaign.create(tmp_path / "campaign", tmp_path / "pool.csv", **options)

    return make


@pytest.fixture
def labels_of():
    def read(campaign):
        columns = campaign.export()
        return dict(zip(columns["row"], columns["label"], strict=True))

    return read


@pytest.fixture(scope="session")
def browsers():
    """Starts a browser for each person when they first need one. It lasts for all tests."""
    started = {}

    def browser_of(person):
        if person not in started:
            started[person] = Tab()
        return started[person]

    yield browser_of
    for tab in started.values():
        tab.driver.quit()


def use_for_one_test(tab):
    tab.errors()
    yield tab
    print(tab.run("return document.body.innerText"))  # Shown if the test has failed.
    script_errors = [error for error in tab.errors() if "Failed to load resource" not in error]
    tab.close()
    assert script_errors == []


@pytest.fixture
def tab(browsers):
    yield from use_for_one_test(browsers("first"))


@pytest.fixture
def other(browsers):
    """A second person's browser."""
    yield from use_for_one_test(browsers("second"))
