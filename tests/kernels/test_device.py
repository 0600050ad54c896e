"""Tensors on a GPU: a simulated one, or a real one with --gpu=cuda."""

import numpy as np
import pytest
from typer.testing import CliRunner

import gbald
from gbald.cli import build_app
from gbald.kernels import open_points
from reference import geometry
from reference.pools import AWKWARD, pool

torch = pytest.importorskip("torch")

from gbald.kernels.points.device import rows as device_rows  # noqa: E402
from gbald.kernels.points.device import workspace  # noqa: E402
from gbald.kernels.points.device.bounds import ProductBounds  # noqa: E402
from simulated_gpu import Traffic  # noqa: E402

X = pool("blobs", 1_200, 20)
DRAWS = np.random.default_rng(0).dirichlet(np.ones(4), (len(X), 6)).astype(np.float32)


def every_kernel(rows, draws, **options):
    """What must be the same on both back ends to the last bit, and what to float32 rounding."""
    farthest = gbald.ellipsoid_coreset(rows, 25, objective="farthest", eta=0.7, **options)
    covering, joint = (
        gbald.ellipsoid_coreset(rows, 14, **options),
        gbald.batch_bald(draws[:60], 6, n_samples=100, **options),
    )
    same = [
        *gbald.knn(rows, 5, **options),
        *gbald.knn(rows, 3, queries=X[:40] + 1, metric="cosine", **options),
        gbald.k_centers(rows, 25, labeled=[3], **options).scores,
        *(picks.indices for picks in (farthest, covering, joint)),
    ]
    close = [gbald.tour_scores(rows, **options), gbald.bald_scores(draws, **options)]
    return (
        same,
        [*close, covering.scores, joint.scores],
        {p.info["backend"] for p in (farthest, joint)},
    )


def assert_as_in_the_core(rows, draws, **options):
    found, expected = every_kernel(rows, draws, **options), every_kernel(rows, draws, device="cpu")
    for ours, theirs in zip(found[0], expected[0], strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)
    for ours, theirs in zip(found[1], expected[1], strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=2e-6)
    assert (found[2], expected[2]) == ({"torch"}, {"native"})


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "int16"])
def test_a_tensor_is_worked_on_where_it_is(gpu, dtype):
    rows = torch.tensor(X * 8).to(getattr(torch, dtype)).to(gpu)
    draws = (
        torch.tensor(DRAWS).to(rows.dtype if rows.is_floating_point() else torch.float64).to(gpu)
    )
    assert_as_in_the_core(rows, draws)


def test_a_strided_tensor_with_gradients_is_left_as_it_was(gpu):
    rows = torch.tensor(X.T.astype(float), requires_grad=True).to(gpu).T
    assert_as_in_the_core(rows, torch.tensor(DRAWS).to(gpu))
    np.testing.assert_array_equal(rows.detach().cpu().numpy(), X)


@pytest.fixture
def loose_settings():
    settings = torch.backends.cuda.matmul
    names = ["allow_tf32", "allow_fp16_reduced_precision_reduction", "allow_fp16_accumulation"]
    before = {name: getattr(settings, name) for name in names if hasattr(settings, name)}
    for name in before:
        setattr(settings, name, True)
    torch.set_autocast_enabled("cuda", True)
    yield
    torch.set_autocast_enabled("cuda", False)
    after = [getattr(settings, name) for name in before]
    for name, value in before.items():
        setattr(settings, name, value)
    assert all(after)


def test_precision_settings_change_nothing(gpu, loose_settings):
    assert_as_in_the_core(X, DRAWS, device=gpu)


def test_small_blocks_change_nothing(gpu, monkeypatch):
    monkeypatch.setattr(workspace, "GPU_BYTES", 0)
    monkeypatch.setattr(workspace, "LEAST_BYTES", 1 << 18)
    assert_as_in_the_core(X[:450], DRAWS, device=gpu)


def test_what_has_no_room_is_sent_in_blocks(gpu, monkeypatch):
    monkeypatch.setattr(workspace, "_free_bytes", lambda device: 100_000)
    monkeypatch.setattr(workspace, "LEAST_BYTES", 1 << 24)
    monkeypatch.setattr("gbald._source.base.BLOCK_CELLS", 12_000)
    assert gbald.k_centers(X, 3, device=gpu).info["passes"] > 0
    assert_as_in_the_core(X, DRAWS, device=gpu)


def test_a_file_is_sent_in_blocks(gpu, tmp_path, monkeypatch):
    monkeypatch.setattr("gbald._source.base.BLOCK_CELLS", 12_000)
    np.save(tmp_path / "pool.npy", X)
    found = gbald.k_centers(gbald.open_source(tmp_path / "pool.npy"), 30, device=gpu)
    assert found == gbald.k_centers(X, 30)
    assert found.info["backend"] == "torch"


def test_a_dask_array_is_sent_in_blocks(gpu):
    dask = pytest.importorskip("dask")
    sharded = pytest.importorskip("dask.array").from_array(X, (500, -1))
    with dask.config.set(scheduler="synchronous"):
        assert gbald.k_centers(sharded, 30, device=gpu) == gbald.k_centers(X, 30)


@pytest.mark.parametrize("coarse", [True, False])
@pytest.mark.parametrize("columns", [2, 300])
@pytest.mark.parametrize("kind", AWKWARD)
def test_the_bounds_hold(gpu, kind, columns, coarse):
    values = pool(kind, 150, columns, np.float64)
    values[100:] = values[:50] * np.geomspace(1e-9, 20, 50)[:, None]
    work = workspace.Workspace(gpu)
    rows = device_rows.Rows(work.send(values), work)
    squares = work.send(geometry.squared_distances(values, values))
    bounds = ProductBounds(rows, rows, coarse)
    lower, upper = (
        bounds.product(bounds.sketch(rows, sign, True), bounds.sketch(rows, sign, False))
        for sign in (-1, 1)
    )
    assert (lower <= bounds.reach(squares)).all()
    assert (squares <= bounds.squares_below(upper)).all()
    if kind == "blobs":  # And they say something.
        assert (lower / bounds.reach(squares))[:100, :100].flatten().sort().values[1_000] > 0.9


def test_the_bounds_hold_when_every_rounding_conspires(gpu):
    """Float16 rounds all of these values by nearly half a unit, and pairs of them apart."""
    below = 1 + 2.0**-11 * (1 - 1e-3)
    values = np.outer([0, 0, 0, 0, 0, below, below + 2e-6, 1.125 - 4.8e-4, -below], np.ones(64))
    work = workspace.Workspace(gpu)
    rows = device_rows.Rows(work.send(values), work)
    bounds, squares = ProductBounds(rows, rows, True), geometry.squared_distances(values, values)
    lower = bounds.product(bounds.sketch(rows, -1, True), bounds.sketch(rows, -1, False))
    assert (lower <= bounds.reach(work.send(squares))).all()


def test_rows_whose_hashes_collide_are_told_apart(gpu, monkeypatch):
    monkeypatch.setattr(device_rows, "_hashes", lambda rows: rows.work.arange(0, len(rows)) * 0)
    rows = pool("grid", 60, 2)
    found = open_points(torch.tensor(rows).to(gpu)).first_copies()
    np.testing.assert_array_equal(found, open_points(rows).first_copies())


def test_k_means_finds_the_clusters_of_the_core(gpu):
    rows = pool("blobs", 3_000, 12)
    found, expected = (open_points(x).kmeans(9, 4) for x in (torch.tensor(rows).to(gpu), rows))
    np.testing.assert_array_equal(found.labels, expected.labels)
    np.testing.assert_allclose(found.centers, expected.centers, atol=1e-6)


def test_low_dimension_goes_to_the_tree(gpu):
    rows = pool("blobs", 30_000, 3)
    on_gpu = torch.tensor(rows).to(gpu)
    with Traffic() as traffic:
        np.testing.assert_array_equal(gbald.knn(on_gpu, 4), gbald.knn(rows, 4))
        assert gbald.k_centers(on_gpu, 1_100) == gbald.k_centers(rows, 1_100)
    assert traffic.waits < 10


def test_the_host_waits_a_few_times_a_pass_and_not_once_a_pick(gpu):
    rows = torch.tensor(pool("blobs", 6_000, 64)).to(gpu)
    with Traffic() as traffic:
        gbald.k_centers(rows, 1_000)
    assert traffic.waits < 150


@pytest.mark.parametrize("kind", AWKWARD)
def test_max_min_where_only_some_rows_stay_sketched(gpu, kind, monkeypatch):
    monkeypatch.setattr(workspace, "GPU_BYTES", 0)
    monkeypatch.setattr(workspace, "LEAST_BYTES", 1 << 18)  # For 45 listed rows and 780 in front.
    rows, known = pool(kind, 2_500, 24), {"labeled": [7, 2_000], "metric": "euclidean"}
    found, expected = (gbald.k_centers(rows, 110, device=d, **known) for d in (gpu, "cpu"))
    np.testing.assert_array_equal(found.indices, expected.indices)
    np.testing.assert_array_equal(found.scores, expected.scores)


def test_neighbours_through_groups_of_groups(gpu, monkeypatch):
    monkeypatch.setattr(workspace, "GPU_BYTES", 1 << 24)  # One tile of 65,536 rows, and one of 7.
    rows = pool("noise", 65_543, 4)
    queries = np.r_[rows[-9:], rows[:30]] + 1e-3
    found, expected = (gbald.knn(rows, 3, queries=queries, device=d) for d in (gpu, "cpu"))
    np.testing.assert_array_equal(found, expected)


def test_a_large_batch_is_covered_on_the_graph_of_the_core(gpu, monkeypatch):
    monkeypatch.setattr("gbald.kernels.coverage.GRAPH_ROWS", 500)
    found, expected = (gbald.select(X, 200, strategy="max_herding", device=d) for d in (gpu, "cpu"))
    np.testing.assert_array_equal(found.indices, expected.indices)


def heavy_calls(rows, draws):
    return [
        gbald.knn(rows, 10, queries=rows[:1_500]).indices,
        gbald.k_centers(rows, 100).indices,
        gbald.ellipsoid_coreset(rows[:2_000], 12).indices,
        gbald.batch_bald(draws, 4).indices,
    ]


def test_memory_is_the_input_and_the_working_set(gpu, monkeypatch):
    monkeypatch.setattr(workspace, "GPU_BYTES", 1 << 23)
    rows, draws = (torch.tensor(v).to(gpu) for v in (pool("blobs", 20_000, 64), DRAWS))
    gbald.k_centers(rows[:99], 9)  # cuBLAS keeps buffers from its first products on.
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    heavy_calls(rows, draws)
    assert torch.cuda.max_memory_allocated() - before < workspace.GPU_BYTES + 64 * len(rows)


def test_running_out_of_memory_gives_smaller_blocks_and_then_an_error(gpu):
    host = pool("blobs", 20_000, 64)
    rows, draws = torch.tensor(host).to(gpu), torch.tensor(DRAWS).to(gpu)

    def leave(size):
        torch.cuda.empty_cache()
        share = (torch.cuda.memory_reserved() + size) / torch.cuda.mem_get_info(gpu)[1]
        torch.cuda.set_per_process_memory_fraction(share)

    gbald.k_centers(rows[:99], 9)
    try:
        leave(24 << 20)
        for found, expected in zip(heavy_calls(rows, draws), heavy_calls(host, DRAWS), strict=True):
            np.testing.assert_array_equal(found, expected)
        leave(0)
        spare = torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
        with pytest.raises(MemoryError, match=r"cuda:0 is out of memory.*device='cpu'"):
            gbald.k_centers(np.tile(host, (spare // host.nbytes + 2, 1)), 5, device=gpu)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_a_bad_value_is_named(gpu, dtype):
    rows, draws = torch.tensor(X).to(dtype), torch.tensor(DRAWS).to(dtype)
    rows[700], rows[900, 3], draws[800, 1, 2] = 0, np.nan, -0.5
    with pytest.raises(ValueError, match="X has NaN in row 900, column 3"):
        gbald.knn(rows.to(gpu), 1)
    with pytest.raises(ValueError, match="length zero in row 700"):
        gbald.knn(rows.to(gpu), 1, metric="cosine")
    with pytest.raises(ValueError, match=r"outside \[0, 1\] in row 800"):
        gbald.bald_scores(draws.to(gpu))


def test_a_value_just_below_zero_counts_as_zero(gpu):
    draws = np.array([[[1, -1e-8], [0.5, 0.5]]], np.float32)
    assert gbald.bald_scores(draws, device=gpu) == pytest.approx(gbald.bald_scores(draws), abs=1e-6)


@pytest.mark.parametrize("device", ["cuda:99", "gpu", "xla"])
def test_a_missing_device_is_named(device):
    with pytest.raises(ValueError, match=f"device '{device}' is not available"):
        gbald.knn(X, 1, device=device)


@pytest.mark.parametrize("command", ["select -n 9 --strategy k_centers", "boundary"])
def test_a_command_takes_a_device(gpu, command, tmp_path):
    np.save(tmp_path / "pool.npy", X)

    def run(device):
        words = [*command.split(), str(tmp_path / "pool.npy"), "--device", device]
        return CliRunner().invoke(build_app(), words)

    with Traffic() as traffic:
        found = run("cuda")
    assert found.exit_code == 0 and traffic.waits
    rows = [sorted(line.split(",")[0] for line in r.stdout.split()) for r in (found, run("cpu"))]
    assert rows[0] == rows[1]
    missing = run("cuda:99")
    assert missing.exit_code and "'cuda:99' is not available" in missing.output


def test_the_back_end_is_chosen_at_each_call(monkeypatch):
    def backend(**options):
        return gbald.k_centers(torch.tensor(X), 2, **options).info["backend"]

    monkeypatch.delenv("GBALD_BACKEND", raising=False)
    assert backend() == backend(device="meta") == "native"
    monkeypatch.setenv("GBALD_BACKEND", "torch")
    assert (backend(), backend(device="cpu")) == ("torch", "native")
    monkeypatch.setenv("GBALD_BACKEND", "cuda")
    with pytest.raises(ValueError, match="GBALD_BACKEND must be one of"):
        backend()


def two_stages(rows, classes, draws_of):
    """The core-set, then the stage that uses a model; and ``auto`` from the same labels."""
    first = gbald.select(rows, 30, strategy="gbald")
    known = {"labeled": first, "labels": classes[first]}
    second = gbald.select(rows, 20, strategy="gbald", probs=draws_of(first.indices), **known)
    return first, second, gbald.select(rows, 20, **known)


def assert_stays_on_the_gpu(gpu, images, classes):
    def draws_of(labeled):
        means = [images[labeled[classes[labeled] == c]].sum(axis=0) for c in range(10)]
        dropout = np.random.default_rng(0).random((images.shape[1], 8, 1)) < 0.5
        weights = (
            dropout * (np.array(means) / np.linalg.norm(means, axis=1)[:, None].clip(1)).T[:, None]
        )
        return torch.tensor(np.tensordot(images, weights.astype("f4"), 1)).softmax(dim=2)

    rows = torch.tensor(images).to(gpu)
    with Traffic() as traffic:
        found = two_stages(rows, classes, lambda labeled: draws_of(labeled).to(gpu))
    assert {picks.info["backend"] for picks in found} == {"torch"}
    assert sum(traffic.fetched) < images.size / 3
    assert max(traffic.fetched) < images.size / 8
    expected = two_stages(images, classes, draws_of)
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_array_equal(ours.indices, theirs.indices)


def test_two_stage_gbald_never_copies_the_pool_to_the_host(gpu):
    rows = pool("blobs", 60_000, 96)
    assert_stays_on_the_gpu(gpu, rows, rows[:, :10].argmax(axis=1))


def test_two_stage_gbald_on_mnist(gpu, shared_data):
    mnist = gbald.datasets.load("mnist", shared_data)
    assert_stays_on_the_gpu(gpu, mnist.x.reshape(len(mnist.y), -1) / np.float32(255), mnist.y)
