"""Every strategy on the awkward pools: as arrays in the core, and as tensors on a GPU."""

import numpy as np
import pytest

import gbald
from gbald.strategies import BatchBALD, Reactive
from reference.pools import AWKWARD, pool

torch = pytest.importorskip("torch")

N = 70
KNOWN = {
    "labeled": np.arange(6),
    "labels": np.arange(6) % 3,
    "probs": np.random.default_rng(0).dirichlet(np.ones(3), (N, 4)).astype(np.float32),
}
QUICK = {"reactive": Reactive(shortlist=1, n_outcomes=1), "batch_bald": BatchBALD(n_samples=50)}


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("name", gbald.strategy_names())
def test_awkward_pools(gpu, name, kind):
    arrays = KNOWN | {"X": pool(kind, N, 9)}
    if (task := gbald.strategies.resolve(name).tasks[0]) == "regression":
        del arrays["probs"]
    tensors = {key: torch.tensor(values).to(gpu) for key, values in arrays.items()}
    in_core, on_gpu = (
        gbald.select(n=3, strategy=QUICK.get(name, name), task=task, **given)
        for given in (arrays, tensors)
    )
    assert (in_core.info["backend"], on_gpu.info["backend"]) == ("native", "torch")
    for picks in (in_core, on_gpu):
        assert len(set(picks) & set(range(6, N))) == 3
        assert np.isfinite(picks.scores).all()
    if kind in ("blobs", "noise", "offset") or name in ("k_centers", "gbald"):  # No near ties.
        np.testing.assert_array_equal(on_gpu.indices, in_core.indices)
        np.testing.assert_allclose(on_gpu.scores, in_core.scores, rtol=1e-3, atol=1e-5)
