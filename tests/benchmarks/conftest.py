import functools
import os
from pathlib import Path

import pytest

from gbald.experiments._league.data import prepared


@pytest.fixture(scope="session")
def embeddings():
    """The folder in which they are kept: $GBALD_FEATURES, or else the league's."""
    return Path(os.environ.get("GBALD_FEATURES", "results/league/features"))


@pytest.fixture(scope="session")
def features(shared_data, embeddings):
    """A league set's rows and labels, by name."""
    return functools.partial(prepared, folder=shared_data, cache=embeddings)


_partly_run = set()


def pytest_deselected(items):
    _partly_run.update(item.path.stem.removeprefix("test_") for item in items)


@pytest.hookimpl(optionalhook=True)
def pytest_benchmark_update_json(output_json):
    """Tells the report which studies `-k` cut short, so that it sums up only whole ones."""
    output_json["partly_run"] = sorted(_partly_run)
