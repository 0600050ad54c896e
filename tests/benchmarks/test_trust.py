"""The simulations behind docs/trust.md, and the time that ``status`` takes. Run with ``-s``."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import gbald
from audited_guesses import Audits
from benchmarks.harness import measure, record
from gbald._statistics import estimate_share
from reference.crowds import dawid_skene

SETS = ("usps", "letter", "pendigits", "segment", "mammography")
AUDITS = (30, 100, 300)
DRAWS = 1000


@pytest.fixture(scope="module")
def predictions(features):
    """For the built-in model of 100 or 500 labels: its confidence on the other rows, falling,
    whether it is right there, and their classes."""
    found = []
    for name in SETS:
        X, y = features(name)
        for n in (100, 500):
            known = gbald.select(X, n).indices
            model, rest = gbald.fit(X, known, y[known]), np.delete(np.arange(len(y)), known)
            probs = model.predict_proba(X[rest])
            order = np.argsort(-probs.max(axis=1))
            is_right = model.classes[probs.argmax(axis=1)] == y[rest]
            found.append((probs.max(axis=1)[order], is_right[order], y[rest][order]))
    return found


@pytest.fixture(scope="module")
def guesses(predictions):
    return [found[:2] for found in predictions]


def audits(sure, is_right, n):
    """Coverage, and the share of a random audit's labels by variance and by width of interval."""
    samples = (gbald.audit(sure, n, seed=seed) for seed in range(DRAWS))
    value, low, high = np.array([gbald.estimate_accuracy(s, is_right[s]) for s in samples]).T
    truth, undrawn = is_right.mean(), 1 - n / len(sure)
    counts = np.random.default_rng(0).binomial(n, truth, 200)
    wilson = np.mean([np.ptp(binomtest(k, n).proportion_ci(method="wilson")) for k in counts])
    return (
        np.mean((low <= truth) & (truth <= high)),
        value.var() / (truth * (1 - truth) / n * undrawn),
        np.mean(high - low) ** 2 / (wilson**2 * undrawn),
    )


def test_audits_of_the_built_in_model(benchmark, guesses):
    def study():
        covered, variance, width = np.array([audits(*g, n) for g in guesses for n in AUDITS]).T
        accuracies = [is_right.mean() for _, is_right in guesses]
        return {
            "lowest accuracy": min(accuracies),
            "highest accuracy": max(accuracies),
            "lowest coverage": covered.min(),
            "mean coverage": covered.mean(),
            "labels by variance": variance.mean(),
            "labels by width": width.mean(),
        }

    figures = record(benchmark, study)
    assert figures["lowest coverage"] >= 0.93
    assert figures["labels by variance"] <= 0.7


def test_audits_of_shares_and_recalls(benchmark, predictions):
    def covered(sure, is_right, y, n):
        shares, recalls = [], []
        for seed in range(DRAWS // 10):
            sample = gbald.audit(sure, n, seed=seed)
            rows = sample.info["strata"]
            chances = dict(zip(sample, sample.scores, strict=True))
            inclusion = np.array([chances[row] for row in rows])
            for name in np.unique(y)[:10]:
                _, low, high = estimate_share(has := y[rows] == name, inclusion, 0.95)
                shares.append(low <= np.mean(y == name) <= high)
                if has.any():
                    _, low, high = estimate_share(is_right[rows], inclusion, 0.95, has)
                    recalls.append(low <= is_right[y == name].mean() <= high)
        return np.mean(shares), np.mean(recalls)

    def study():
        shares, recalls = np.array([covered(*p, n) for p in predictions[::2] for n in AUDITS]).T
        return {"lowest for shares": shares.min(), "lowest for recalls": recalls.min()}

    assert min(record(benchmark, study).values()) >= 0.93


@pytest.mark.parametrize("confidence", ["calibrated", "useless"])
@pytest.mark.parametrize("accuracy", [0.7, 0.9, 0.99])
def test_audits_of_another_model(benchmark, accuracy, confidence):
    rng = np.random.default_rng(0)
    sure = rng.beta(accuracy, 1 - accuracy, 5000)
    is_right = rng.random(5000) < (sure if confidence == "calibrated" else accuracy)

    def study():
        covered, variance, _ = np.array([audits(sure, is_right, n) for n in AUDITS]).T
        return {"lowest coverage": covered.min(), "labels by variance": variance.mean()}

    assert record(benchmark, study)["lowest coverage"] >= 0.93


def accepted(sure, is_right, seed, sizes):
    """The share of the rows that these audits accept at 5% error, and whether it errs more."""
    audits = Audits(sure, ~is_right, seed)
    for size in sizes:
        audits.add(size)
    return audits.outcome()


@pytest.mark.parametrize("sizes", [[150], [150, 150], [300]], ids=str)
def test_accepted_labels(benchmark, guesses, sizes):
    def study():
        runs = np.array([[accepted(*g, seed, sizes) for seed in range(200)] for g in guesses])
        errors = [np.cumsum(~right) / np.arange(1, len(right) + 1) for _, right in guesses]
        possible = [np.flatnonzero(error <= 0.05).max(initial=0) / len(error) for error in errors]
        return {
            "accepted": runs[:, :, 0].mean(),
            "possible": np.mean(possible),
            "broken at most": runs[:, :, 1].mean(axis=1).max(),
        }

    assert record(benchmark, study)["broken at most"] <= 0.05


@pytest.mark.parametrize("further", ["150 rows", "as advised"])
def test_auditing_until_something_is_accepted(benchmark, further):
    """The hardest case: every set of rows errs a little more than is allowed."""
    sure, is_wrong = np.full(3000, 0.99), np.arange(3000) % 19 == 0

    def is_broken(seed):
        audits = Audits(sure, is_wrong, seed)
        audited = audits.add(150)
        while not audited.accepted and len(audits.results) < 5:
            advice = audited.helpful_audit(sure) if further == "as advised" else [150]
            if advice is None:
                break
            audited = audits.add(advice[0])
        return audits.outcome()[1]

    figures = record(benchmark, lambda: {"broken": np.mean(list(map(is_broken, range(2000))))})
    assert figures["broken"] <= 0.05


@pytest.fixture(scope="module")
def cifar10n(shared_data, features):
    """DINOv2's embeddings of 5,000 photos, their classes, and three people's labels of each."""
    X, truth = features("cifar10_12k")
    path = shared_data / "images" / "cifar10n_labels.csv"
    return X, truth, np.loadtxt(path, int, delimiter=",", skiprows=1)[: len(X), 2:]


def against_cleanlab(X, labels, truth):
    """The share of wrong labels among as many suspects as there are wrong labels.

    cleanlab gets its best of two models, with five-fold predictions, and of two scores.
    """
    rank = pytest.importorskip("cleanlab.rank")
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict
    from sklearn.neighbors import KNeighborsClassifier

    is_wrong, codes = labels != truth, np.unique(labels, return_inverse=True)[1]

    def precision(order):
        return is_wrong[order[: is_wrong.sum()]].mean()

    models = LogisticRegression(max_iter=300), KNeighborsClassifier(10, weights="distance")
    theirs = [
        precision(np.argsort(rank.get_label_quality_scores(codes, probs, method=score)))
        for probs in (cross_val_predict(m, X, codes, method="predict_proba") for m in models)
        for score in ("self_confidence", "normalized_margin")
    ]
    ours = gbald.fit(X, np.arange(len(X)), labels).suspects().indices
    return np.array([precision(ours), theirs[0], max(theirs)])


def compare_suspects(benchmark, cases):
    def study():
        means = np.mean([against_cleanlab(*case) for case in cases], axis=0)
        return dict(zip(("gbald", "cleanlab's default", "cleanlab's best"), means, strict=True))

    figures = record(benchmark, study)
    assert figures["gbald"] >= figures["cleanlab's default"]


@pytest.mark.parametrize("size", [1000, 5000])
def test_suspects_on_cifar10n(benchmark, cifar10n, size):
    X, truth, votes = (part[:size] for part in cifar10n)
    compare_suspects(benchmark, [(X, labels, truth) for labels in votes.T])


@pytest.mark.parametrize("name", ["mnist", *SETS[:-1], "banking77"])
def test_suspects_among_spoilt_labels(benchmark, features, name):
    def spoilt(rng):
        rows, size = rng.permutation(len(X))[:2000], y.max() + 1
        shift = rng.integers(1, size, len(rows)) * (np.arange(len(rows)) % 10 == 0)
        return X[rows], (y[rows] + shift) % size, y[rows]

    X, y = features(name)
    y = np.unique(y, return_inverse=True)[1]
    compare_suspects(benchmark, [spoilt(np.random.default_rng(seed)) for seed in range(3)])


@pytest.mark.parametrize("people", [2, 3])
def test_consensus_on_cifar10n(benchmark, cifar10n, tmp_path, people):
    X, truth, votes = cifar10n
    campaign, votes = gbald.Campaign.create(tmp_path, X), votes[:, :people]
    for name, column in enumerate(votes.T):
        campaign.teach(dict(enumerate(column)), labeller=f"column {name}")

    def study():
        counts = np.eye(10)[votes].sum(axis=1)
        leads = counts == counts.max(axis=1, keepdims=True)
        return {
            "majority": (leads[np.arange(len(truth)), truth] / leads.sum(axis=1)).mean(),
            "consensus": (np.array(campaign.export()["label"], int) == truth).mean(),
        }

    figures = record(benchmark, study)
    assert figures["consensus"] > figures["majority"]


def settled_crowd(shared_data, name, folder, **options):
    """A real crowd's answers, the truth, and a campaign's consensus. Its features are noise."""
    answers = pd.read_csv(shared_data / "crowd" / f"{name}_answers.csv.gz")
    answers = answers.drop_duplicates(["question", "worker"], keep="last")
    truth = pd.read_csv(shared_data / "crowd" / f"{name}_truth.csv.gz", index_col="question")
    rows, questions = pd.factorize(answers["question"])
    votes = rows, pd.factorize(answers["worker"])[0], answers["answer"].to_numpy()
    X = np.random.default_rng(0).normal(size=(len(questions), 4))
    campaign = gbald.Campaign.create(folder, X, **options)
    sheet = pd.DataFrame({"id": rows, "label": votes[2], "labeller": answers["worker"]})
    campaign.teach(sheet, id_column="id")
    return votes, truth["truth"][questions].to_numpy(), np.array(campaign.export()["label"], float)


@pytest.mark.parametrize("name", ["duck", "product", "dog"])
def test_consensus_of_a_crowd(benchmark, shared_data, tmp_path, name):
    def study():
        votes, truth, ours = settled_crowd(shared_data, name, tmp_path)
        majority = pd.crosstab(votes[0], votes[2]).to_numpy().argmax(axis=1)
        is_rare = truth == np.bincount(truth).argmin()
        labels = {"majority": majority, "Dawid-Skene": dawid_skene(*votes), "gbald": ours}
        figures = {method: np.mean(found == truth) for method, found in labels.items()}
        for method, found in labels.items():
            figures[f"{method}, rarest class"] = np.mean((found == truth)[is_rare])
        return figures

    figures = record(benchmark, study)
    assert figures["gbald"] >= figures["Dawid-Skene"] - 0.01


def test_consensus_of_a_crowds_numbers(benchmark, shared_data, tmp_path):
    def study():
        votes, truth, ours = settled_crowd(shared_data, "emotion", tmp_path, task="regression")
        mean = np.bincount(votes[0], votes[2]) / np.bincount(votes[0])
        errors = {"mean": mean - truth, "gbald": ours - truth}
        figures = {method: np.abs(error).mean() for method, error in errors.items()}
        return figures | {f"{m}, RMS": np.sqrt(np.mean(e**2)) for m, e in errors.items()}

    figures = record(benchmark, study)
    assert figures["gbald"] <= figures["mean"]


@pytest.fixture(scope="module")
def many_classes(tmp_path_factory):
    """A campaign with 20,000 labels in 1,000 classes, taught in ten rounds."""
    rng = np.random.default_rng(0)
    y = rng.integers(1000, size=50_000)
    X = (rng.normal(size=(1000, 128))[y] + rng.normal(size=(len(y), 128))).astype(np.float32)
    campaign = gbald.Campaign.create(tmp_path_factory.mktemp("campaign"), X)
    for rows in np.split(np.arange(20_000), 10):
        campaign.teach({row: f"class {y[row]}" for row in rows})
    return {"status": campaign.status, "fit": lambda: gbald.fit(X, np.arange(20_000), y[:20_000])}


@pytest.mark.parametrize("call", ["fit", "status"])
def test_status_against_a_fit(benchmark, many_classes, call):
    benchmark.group = "20,000 labels in 1,000 classes"
    measure(benchmark, many_classes[call], 1)
