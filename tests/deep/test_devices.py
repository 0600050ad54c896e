"""What differs on several GPUs and on Apple's, with stand-ins that need no GPU."""

import contextlib

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from torch import nn  # noqa: E402
from torch.utils._python_dispatch import TorchDispatchMode  # noqa: E402
from torch.utils._pytree import tree_leaves  # noqa: E402

from deep.networks import Net  # noqa: E402
from gbald import deep  # noqa: E402
from gbald.deep import _batches, _state  # noqa: E402
from gbald.deep._dropout.masks import Masks  # noqa: E402
from gbald.deep._inputs import Batch  # noqa: E402

X = np.random.default_rng(0).normal(size=(10, 4))


class InHalves(nn.DataParallel):
    """Runs its module once for each half of a batch, as DataParallel does on two GPUs."""

    def forward(self, x):
        return torch.cat([self.module(half) for half in x.chunk(2)])


class Operations(TorchDispatchMode):
    """Lists the tensors that each operation takes and gives."""

    def __init__(self):
        super().__init__()
        self.inputs, self.outputs = [], []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **kwargs or {})
        self.inputs.append(list(filter(torch.is_tensor, tree_leaves(args))))
        self.outputs += filter(torch.is_tensor, tree_leaves(result))
        return result


@pytest.mark.parametrize("call", [deep.features, deep.mc_dropout, deep.predict_proba])
def test_data_parallel_gives_the_results_of_its_module(call):
    plain = deep.mlp((4,), 3)
    for model in (InHalves(plain), nn.Sequential(InHalves(plain[:4]), plain[4:])):
        np.testing.assert_allclose(call(model, X), call(plain, X), atol=1e-6)
        assert not any("forward" in vars(module) for module in model.modules())


def test_masks_follow_a_model_across_devices():
    model = Net(lambda m, x: m.drop(m.drop(x).to("meta")), drop=nn.Dropout()).eval()
    batch = Batch({0: torch.ones(3, 4)})
    with Masks(model, 5, 0) as masks:
        masks.attach(batch)
        with Operations() as operations:
            masks.run(batch, torch.tensor([1]))
    assert all(len({tensor.device for tensor in inputs}) <= 1 for inputs in operations.inputs)


def test_a_model_on_several_devices_is_not_moved():
    model = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 3, device="meta"))
    with pytest.raises(ValueError, match="several devices"):
        deep.predict_proba(model, X, device="cpu")


def test_no_float64_is_sent_to_an_accelerator():
    with Operations() as operations:
        with contextlib.suppress(AttributeError, RuntimeError):  # It cannot finish without values.
            deep.train(deep.mlp((4,), 2), X, np.arange(10) % 2, device="meta")
        model = nn.Linear(4, 4, device="meta")
        _batches.map_batches(lambda b: b.first, lambda *_: X, X, model, None, True, False)
    sent = {tensor.dtype for tensor in operations.outputs if tensor.is_meta}
    assert torch.float32 in sent and torch.float64 not in sent


def test_labels_may_be_on_a_gpu(gpu):
    y = torch.arange(10, device=gpu) % 2
    fitted = deep.TorchClassifier(deep.mlp, epochs=1, min_steps=0).fit(X, y, classes=y[:2])
    assert fitted.classes_.tolist() == [0, 1]


def test_apples_gpu_is_chosen_where_there_is_no_other(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    for has_cuda, expected in ((False, "mps"), (True, "cuda")):
        monkeypatch.setattr(torch.cuda, "is_available", lambda answer=has_cuda: answer)
        assert _state.best_device().type == expected
