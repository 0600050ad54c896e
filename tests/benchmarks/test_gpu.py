"""The device back end against plain torch, and FlashLib where it is installed.

With --gpu=cuda each row is printed as met, or as missed with its profile. --gpu=simulated
rehearses it on small inputs, and its times mean nothing. A target of 1 asks only that gbald is no
slower than plain torch.
"""

import cProfile
import pstats
import time
from importlib.util import find_spec

import numpy as np
import pytest
import torch

import gbald
from gbald import datasets, deep
from gbald.strategies import MaxHerding

K, BANDWIDTH = 20, 60


@pytest.fixture(autouse=True)
def is_real(request):
    if request.config.getoption("gpu") is None:
        pytest.skip("needs --gpu")
    return request.config.getoption("gpu") == "cuda"


@pytest.fixture
def randn(gpu, is_real):
    """Makes standard normal rows on the device, if there is room for them and for the peers."""

    def make(rows, *shape):
        rows = rows if is_real else 1_200
        if is_real:
            torch.cuda.empty_cache()
            if 4 * rows * np.prod(shape) + 32e9 > torch.cuda.mem_get_info(gpu)[0]:
                pytest.skip("needs more device memory")
        torch.manual_seed(0)
        return torch.randn(rows, *shape, device=gpu)

    return make


def blobs(X):
    """30 unit Gaussians with centres drawn from N(0, 3²)."""
    centres = 3 * torch.randn(30, X.shape[1], device=X.device)
    for block in X.split(100_000):
        block += centres[torch.randint(30, (len(block),), device=X.device)]
    return X


def timed(call, runs):
    """The best of a few runs, and the answer. A long call runs once."""
    took = []
    while not took or (len(took) < runs and sum(took[1:]) < 2 and took[0] < 20):
        torch.cuda.synchronize()
        start = time.perf_counter()
        answer = call()
        torch.cuda.synchronize()
        took.append(time.perf_counter() - start)
    return min(took), answer


@pytest.fixture
def race(request, capsys, is_real):
    """Prints one row, and returns our answer and then the peers'.

    The target is a ratio to the first peer, or without peers a time.
    """

    def run(target, ours, **peers):
        runs = 10 if is_real else 1
        seconds, answer = timed(ours, runs)
        results = {name: timed(peer, runs) for name, peer in peers.items()}
        ratios = [took / seconds for took, _ in results.values()]
        is_met = ratios[0] >= target if peers else seconds <= target
        verdict = ("met" if is_met else "MISSED") if is_real else "rehearsed"
        with capsys.disabled():
            print(f"\n{request.node.name}: {seconds:.4f} s; target {target}: {verdict}")
            for (name, (took, _)), ratio in zip(results.items(), ratios, strict=True):
                print(f"    {name}: {took:.4f} s, {ratio:.2f} times ours")
            if not is_met:
                with torch.profiler.profile() as profile:
                    ours()
                order = "self_device_time_total" if is_real else "self_cpu_time_total"
                print(profile.key_averages().table(order, runs))
                on_host = cProfile.Profile()
                on_host.runcall(ours)
                pstats.Stats(on_host).sort_stats("tottime").print_stats(runs)
        return answer, *(found for _, found in results.values())

    return run


def plain_knn(X):
    norms = X.square().sum(dim=1)
    blocks = X.split(2**31 // len(X))
    found = [torch.addmm(norms, b, X.T, alpha=-2).topk(K + 1, largest=False)[1] for b in blocks]
    return torch.cat(found)


def race_neighbours(race, capsys, X, target):
    peers = {"plain_torch": lambda: plain_knn(X)}
    try:
        from flashlib import flash_knn
    except ImportError:
        pass
    else:
        half = X.half()
        flash_knn(half[:8_192], half, K + 1)  # It compiles on its first call.
        peers["flashlib_float16"] = lambda: next(
            part for part in flash_knn(half, half, K + 1) if not part.is_floating_point()
        )
    ours, *theirs = race(target, lambda: gbald.knn(X, K), **peers)

    sample = X[:500].double()
    gaps = torch.cat([torch.cdist(sample, block.double()) for block in X.split(100_000)], dim=1)
    distances, truth = (part.cpu().numpy() for part in gaps.topk(K + 1, largest=False))
    np.testing.assert_allclose(ours.distances[:500], distances[:, 1:], rtol=1e-10)
    truth.sort()
    for name, found in zip(peers, theirs, strict=True):
        sets = np.sort(found.reshape(len(X), -1)[:500].cpu().numpy())
        with capsys.disabled():
            print(f"    {name}: {(sets != truth).any(axis=1).mean():.1%} of its sets are wrong")


def test_knn_mnist(race, capsys, gpu, is_real, shared_data):
    images = datasets.load("mnist", shared_data).x[: None if is_real else 1_000]
    race_neighbours(race, capsys, torch.tensor(images).flatten(1).to(gpu) / 255, 2)


def test_knn_1m_by_384(race, capsys, randn):
    race_neighbours(race, capsys, blobs(randn(10**6, 384)) / 64, 7)


@pytest.mark.parametrize(("rows", "target"), [(10**6, 8), (10**7, 10)])
def test_1000_k_centers_by_384(race, randn, rows, target):
    X = blobs(randn(rows, 384))

    def plain():
        norms = torch.linalg.vector_norm(X, dim=1).square()
        nearest, picks = torch.full_like(norms, torch.inf), [norms[:1].long() * 0]
        for _ in range(1_000):
            last = picks[-1]
            nearest = nearest.minimum(torch.addmv(norms, X, X[last][0], alpha=-2) + norms[last])
            picks.append(nearest.argmax()[None])
        return nearest.max().sqrt().item()

    ours, theirs = race(target, lambda: gbald.k_centers(X, 1_000, labeled=[0]), plain_torch=plain)
    assert ours.scores[-1] == pytest.approx(theirs, rel=0.01)


def test_100_max_herding_50k_by_384(race, randn):
    """Ours works on a sample of 20,000 rows, so its picks are scored on all of them."""
    X = blobs(randn(50_000, 384))

    def similarity(rows):
        return torch.cdist(rows, X).square_().div_(-(BANDWIDTH**2)).exp_()

    def plain():
        kernel, covered = similarity(X), torch.zeros_like(X[:, 0])
        for _ in range(100):
            best = (kernel - covered).clamp_(min=0).sum(dim=1).argmax()
            covered = covered.maximum(kernel[best[None]][0])
        return covered.sum().item()

    strategy = MaxHerding(bandwidth=BANDWIDTH)
    ours, theirs = race(10, lambda: gbald.select(X, 100, strategy=strategy), plain_torch=plain)
    assert similarity(X[ours.indices.tolist()]).amax(dim=0).sum().item() > 0.99 * theirs


def test_bald_50k_by_20_by_1000(race, randn, is_real):
    probs = randn(50_000, 20, 1_000 if is_real else 50).softmax(dim=2)

    target = 2.5 if find_spec("triton") else 1

    def plain():
        mean = probs.mean(dim=1)
        return torch.xlogy(probs, probs).sum(2).mean(1) - torch.xlogy(mean, mean).sum(1)

    ours, theirs = race(target, lambda: gbald.bald_scores(probs), plain_torch=plain)
    np.testing.assert_allclose(ours, theirs.cpu().numpy(), atol=1e-5)


def test_1000_auto_1m_by_384(race, randn):
    X = blobs(randn(10**6, 384))
    (picks,) = race(0.1, lambda: gbald.select(X, 1_000))
    assert picks.info["backend"] == "torch"


def test_500_facility_location_20k_by_384(race, randn, is_real):
    X, n = blobs(randn(20_000, 384)), 500 if is_real else 40

    def plain():
        squares = torch.cdist(X, X).square_()
        nearest = torch.full_like(X[:, 0], torch.inf)
        for _ in range(n):
            best = squares.minimum(nearest).sum(dim=1).argmin()
            nearest = nearest.minimum(squares[best[None]][0])
        return nearest.sum().item()

    ours, theirs = race(1, lambda: gbald.facility_location(X, n), plain_torch=plain)
    left = torch.cdist(X, X[ours.indices.tolist()]).amin(dim=1).square().sum().item()
    assert left == pytest.approx(theirs, rel=0.01)


def test_cosine_duplicates_1m_by_384(race, randn):
    """Each row of the second half is a near copy, so no chain of rows complicates the peer."""
    X = randn(10**6, 384)
    half = len(X) // 2
    X[half:] = X[:half] + 0.1 * X[half:]

    def plain():
        unit, is_copy = X / torch.linalg.vector_norm(X, dim=1, keepdim=True), []
        for start in range(0, len(X), 1_000):
            is_near = unit[start : start + 1_000] @ unit[: start + 1_000].T >= 0.9
            is_copy.append(is_near.tril_(start - 1).any(dim=1))
        return torch.cat(is_copy).cpu().numpy()

    ours, theirs = race(1, lambda: gbald.find_duplicates(X, 0.1), plain_torch=plain)
    assert ours.keep.tolist() == np.flatnonzero(~theirs).tolist() == list(range(half))


def test_kmeans_100_of_1m_by_384(race, randn):
    """The peer starts from random rows, while our time includes k-means++."""
    X = blobs(randn(10**6, 384))

    def plain():
        centres = X[:100]
        for _ in range(20):
            labels = torch.cdist(X, centres).argmin(dim=1)
            sums = torch.zeros_like(centres).index_add_(0, labels, X)
            centres = sums / labels.bincount(minlength=100).clamp(min=1)[:, None]
        return torch.cdist(X, centres).amin(dim=1).square().sum().item()

    ours, theirs = race(1, lambda: gbald.kmeans(X, 100, max_iter=20), plain_torch=plain)
    assert ours.inertia < 1.02 * theirs


def fingerprints(X):
    """Rows of 0 and 1, in which about one bit in 40 is set."""
    return (X > 2).float()


def test_1000_tanimoto_k_centers_1m_by_2048(race, randn, is_real):
    X, n = fingerprints(randn(10**6, 2_048)), 1_000 if is_real else 40

    def plain():
        counts = X.sum(dim=1)
        nearest, last = torch.ones_like(counts), counts[:1].long() * 0
        for _ in range(n):
            shared = X @ X[last][0]
            nearest = nearest.minimum(1 - shared / (counts + counts[last] - shared))
            last = nearest.argmax()[None]
        return nearest.max().item()

    ours, theirs = race(
        1, lambda: gbald.k_centers(X, n, labeled=[0], metric="tanimoto"), plain_torch=plain
    )
    assert ours.scores[-1] == pytest.approx(theirs, rel=0.01)


def test_hamming_knn_100k_by_2048(race, randn):
    """Between rows of 0 and 1, the squared distance is the number of bits that differ."""
    X = fingerprints(randn(100_000, 2_048))
    ours, theirs = race(
        1, lambda: gbald.knn(X, K, metric="hamming"), plain_torch=lambda: plain_knn(X)
    )
    differing = (X[:100, None] != X[theirs[:100, 1:]]).sum(dim=2).cpu().numpy()
    np.testing.assert_array_equal(ours.distances[:100], differing)


@pytest.fixture
def images(gpu, is_real, shared_data):
    """MNIST and its labels. Networks do not run on the simulated device, so they use the CPU."""
    mnist, count = datasets.load("mnist", shared_data), None if is_real else 64
    x, y = torch.tensor(mnist.x[:count, None]) / 255, torch.tensor(mnist.y[:count]).long()
    return (x.to(gpu), y.to(gpu)) if is_real else (x, y)


def test_mc_dropout_60k_images(race, images):
    torch.manual_seed(0)
    X, _ = images
    model = deep.mnist_cnn().to(X.device)

    @torch.no_grad()
    def plain():
        blocks = [torch.stack([model(x).softmax(1) for _ in range(K)], 1) for x in X.split(4_096)]
        return torch.cat(blocks).cpu().numpy()

    ours, theirs = race(1.5, lambda: deep.mc_dropout(model, X, K), plain_torch=plain)
    np.testing.assert_allclose(ours.mean(axis=(0, 1)), theirs.mean(axis=(0, 1)), atol=0.02)


def test_nine_networks_of_1500_steps(race, images, is_real):
    X, y = (part[:320] for part in images)
    n_networks, n_steps = (9, 1_500) if is_real else (2, 10)

    def new_networks():
        torch.manual_seed(0)
        return [deep.paper_cnn().to(X.device) for _ in range(n_networks)]

    def together():
        with deep.side_by_side():
            settings = {"epochs": 0, "min_steps": n_steps, "learning_rate": 1e-3}
            return [deep.train(model, X, y, **settings) for model in new_networks()]

    def plain():
        models = new_networks()
        for model in models:
            optimizer = torch.optim.Adam(model.parameters(), 1e-3)
            for rows in torch.randint(len(X), (n_steps, 32), device=X.device):
                optimizer.zero_grad()
                torch.nn.functional.cross_entropy(model(X[rows]), y[rows]).backward()
                optimizer.step()
        return models

    def loss(model):
        return -np.log(deep.predict_proba(model, X)[range(len(X)), y.tolist()]).mean()

    for trained in race(30, together, plain_torch=plain):
        assert all(loss(a) < loss(b) for a, b in zip(trained, new_networks(), strict=True))
