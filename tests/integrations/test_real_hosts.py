"""The adapters inside modAL and baal themselves. Each test skips unless its host is installed."""

import inspect
from functools import partial

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.utils import check_X_y

import gbald
from gbald.integrations import baal, modal

# Both hosts call things that their own dependencies have deprecated.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")

X, Y = make_blobs(80, centers=3, random_state=0)


@pytest.fixture
def baal_study():
    """A pool with 6 labels, and baal's wrapper of a dropout network."""
    pytest.importorskip("baal")
    import torch
    from baal.active import ActiveLearningDataset
    from baal.bayesian.dropout import patch_module
    from baal.modelwrapper import ModelWrapper, TrainingArgs

    from gbald.deep import mlp

    rows = torch.utils.data.TensorDataset(torch.tensor(X).float(), torch.tensor(Y))
    dataset = ActiveLearningDataset(rows)
    dataset.label(list(range(6)))
    network = patch_module(mlp((2,), 3, hidden=(16,)))
    optimizer = torch.optim.Adam(network.parameters(), 0.01)
    loss = torch.nn.CrossEntropyLoss()
    settings = TrainingArgs(optimizer, epoch=2, use_cuda=False, workers=0, criterion=loss)
    return dataset, ModelWrapper(network, settings)


@pytest.mark.parametrize("method", ["predict_on_dataset", "predict_on_dataset_generator"])
@pytest.mark.parametrize("strategy", ["auto", "gbald", "batch_bald"])
def test_in_baals_loop(baal_study, strategy, method):
    from baal.active import ActiveLearningLoop

    dataset, wrapper = baal_study
    heuristic = baal.Heuristic(
        query_size=30, strategy=strategy, features=lambda: X[~dataset.labelled]
    )
    loop = ActiveLearningLoop(dataset, getattr(wrapper, method), heuristic, 30, iterations=5)
    counts = []
    while loop.step():
        counts.append(len(dataset))
    assert counts == [36, 66, 80]


@pytest.mark.filterwarnings("ignore:Converting a tensor with requires_grad")  # in its metrics
def test_in_baals_experiment(baal_study):
    from baal.experiments.base import ActiveLearningExperiment

    dataset, wrapper = baal_study
    heuristic = baal.Heuristic(query_size=37)
    records = ActiveLearningExperiment(wrapper, dataset, dataset.pool, heuristic, 37, 5).start()
    assert (len(records), len(dataset)) == (2, 80)


def test_bald_ranks_are_baals_own(baal_study):
    from baal.active.heuristics import BALD

    dataset, wrapper = baal_study
    logits = wrapper.predict_on_dataset(dataset.pool, iterations=5)
    ranks, scores = baal.Heuristic(query_size=4, strategy="bald").get_ranks(logits)
    their_ranks, their_scores = BALD().get_ranks(logits)
    np.testing.assert_allclose(scores, their_scores, atol=1e-5)
    np.testing.assert_allclose(scores[ranks], their_scores[their_ranks], atol=1e-5)


def test_in_modals_learner_and_committee():
    models = pytest.importorskip("modAL.models")
    if "force_all_finite" not in inspect.signature(check_X_y).parameters:
        pytest.skip("modAL 0.4 needs an older scikit-learn")
    learner = models.ActiveLearner(LogisticRegression(), modal.query)
    picks, rows = learner.query(X, n_instances=6)
    assert list(picks) == list(gbald.select(X, 6))
    learner.fit(rows, Y[picks])
    pool = np.delete(X, picks, axis=0)
    picks, rows = learner.query(pool, n_instances=4)
    np.testing.assert_array_equal(rows, pool[picks])

    members = [
        models.ActiveLearner(LogisticRegression(C=C)).fit(X[:10], Y[:10]) for C in (0.01, 1, 100)
    ]
    committee = models.Committee(members, partial(modal.query, strategy="bald"))
    picks, _ = committee.query(X[10:])
    assert picks.tolist() == [gbald.bald_scores(committee.vote_proba(X[10:])).argmax()]
