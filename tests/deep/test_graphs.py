"""Captured training: on a GPU where there is one, and on an imitation of its graphs anywhere."""

import contextlib
import copy
import random
from types import SimpleNamespace

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from torch import nn  # noqa: E402
from torch.utils._python_dispatch import TorchDispatchMode  # noqa: E402
from torch.utils._pytree import tree_leaves, tree_map  # noqa: E402

from gbald import deep  # noqa: E402
from gbald.deep import _graphs, _state, _train  # noqa: E402
from gbald.deep._training import Training  # noqa: E402

X = np.random.default_rng(0).normal(size=(50, 1, 8, 8))
Y = np.arange(50) % 3
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def network():
    torch.manual_seed(0)
    return nn.Sequential(nn.BatchNorm2d(1), deep.paper_cnn((1, 8, 8), 3, filters=(4,), hidden=8))


def same(first, second):
    return all(map(torch.equal, first.state_dict().values(), second.state_dict().values()))


def trained_together(device="cpu"):
    with deep.side_by_side():
        sizes = [(50, 14), (20, 12), (40, 5)]  # The last is too short to be worth a graph.
        return [
            deep.train(network(), X[:n], Y[:n], epochs=0, min_steps=steps, seed=n, device=device)
            for n, steps in sizes
        ]


def test_training_is_adam_with_a_warm_up_and_a_linear_decay():
    ours = deep.train(network(), X, Y, epochs=4, min_steps=0, batch_size=10, weight_decay=0.1)
    model, rng = network(), np.random.default_rng(0)
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.1)
    batches = np.concatenate([rng.permutation(50) for _ in range(4)]).reshape(20, 10)
    torch.manual_seed(0)
    for step, rows in enumerate(batches):
        optimizer.param_groups[0]["lr"] = 2e-3 * min((step + 1) / 2, (20 - step) / 18, 1)
        optimizer.zero_grad()
        logits = model(torch.tensor(X[rows]).float())
        nn.functional.cross_entropy(logits, torch.tensor(Y[rows])).backward()
        optimizer.step()
    torch.testing.assert_close(ours.state_dict(), model.state_dict())


class Generators:
    """Torch's generator, with states that can be swapped as a GPU's can."""

    def __init__(self):
        self.state = torch.Generator()
        self.state.set_state(torch.get_rng_state())

    def graphsafe_get_state(self):
        return self.state

    def graphsafe_set_state(self, state):
        self.state.set_state(torch.get_rng_state())
        torch.set_rng_state(state.get_state())
        self.state = state


class Graph(TorchDispatchMode):
    """Replays recorded operations on the same memory, without the Python that made them.

    Like a CUDA graph it leaves no trace of the recorded step, and cannot read a value on the host.
    """

    def __init__(self, generators, replays):
        super().__init__()
        self.generators, self.replays, self.calls, self.written = generators, replays, [], []

    def capture_begin(self, **_):
        self.state, self.drawn = self.generators.state, torch.get_rng_state()
        self.__enter__()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if func.namespace == "profiler":
            return func(*args, **kwargs or {})
        if torch.Tag.data_dependent_output in func.tags:
            raise RuntimeError("operation not permitted when stream is capturing")
        self.written += [(t.data, t.clone()) for t in tree_leaves(args) if torch.is_tensor(t)]
        result = func(*args, **kwargs or {})
        self.calls.append((func, *tree_map(self.memory, (args, kwargs or {}, result))))
        return result

    @staticmethod
    def memory(value):
        return value.data if torch.is_tensor(value) else value

    def capture_end(self):
        self.__exit__(None, None, None)
        for tensor, before in reversed(self.written):
            if not torch.equal(tensor, before):
                tensor.copy_(before)
        torch.set_rng_state(self.drawn)

    def replay(self):
        self.replays.append(self)
        shared = self.generators.state
        self.generators.graphsafe_set_state(self.state)
        for func, args, kwargs, kept in self.calls:
            for old, new in zip(tree_leaves(kept), tree_leaves(func(*args, **kwargs)), strict=True):
                if torch.is_tensor(old) and not func.is_view:
                    old.copy_(new)
        self.generators.graphsafe_set_state(shared)


@pytest.fixture
def imitate(monkeypatch):
    """Starts the imitation, and returns the list of its replays."""

    def start():
        generators, replays = Generators(), []
        cuda = SimpleNamespace(
            CUDAGraph=lambda: Graph(generators, replays),
            Stream=lambda: SimpleNamespace(synchronize=list),
            default_generators=[generators],
            current_device=int,
            mem_get_info=lambda: (1, 1),
            **dict.fromkeys(["device", "stream"], contextlib.nullcontext),
            **dict.fromkeys(["empty_cache", "synchronize"], list),
        )
        imitation = SimpleNamespace(**vars(torch) | {"cuda": cuda})
        monkeypatch.setattr(_graphs, "torch", imitation)
        monkeypatch.setattr(_train, "_has_graphs", lambda _: True)
        return replays

    return start


def test_interleaved_replays_give_the_networks_of_plain_training(imitate):
    plain = trained_together()
    assert same(plain[1], deep.train(network(), X[:20], Y[:20], epochs=0, min_steps=12, seed=20))
    replays = imitate()
    assert all(map(same, trained_together(), plain))
    assert len(replays) == 11 + 9 and replays[0] is replays[2] is not replays[1]


@pytest.mark.parametrize("is_seen", [True, False])
def test_a_backward_pass_that_waits_for_the_host_is_finished_plainly(imitate, monkeypatch, is_seen):
    class Reads(torch.autograd.Function):
        forward = staticmethod(lambda _, x: x.clone())
        backward = staticmethod(lambda _, gradient: gradient * (gradient.sum().item() < 1e9))

    model = Step(lambda _, x: Reads.apply(x))
    expected = deep.train(copy.deepcopy(model), X, Y, epochs=0, min_steps=12)
    replays = imitate()
    monkeypatch.setattr(_graphs, *(("_record", None) if is_seen else ("_READING", ())))
    assert same(deep.train(model, X, Y, epochs=0, min_steps=12), expected) and not replays


class Step(nn.Module):
    def __init__(self, change, inner=None):
        super().__init__()
        self.change, self.inner, self.head, self.calls = change, inner, nn.Linear(64, 3), 0

    def forward(self, x):
        return self.change(self, self.head(x.flatten(1)))


def hooked():
    model = network()
    model[0].register_forward_hook(lambda *_: None)
    return model


@pytest.mark.parametrize(
    ("model", "allowed"),
    [
        (network(), True),
        (
            Step(
                lambda m, x: m.inner(x[:, None])[:, 0],
                nn.TransformerEncoderLayer(3, 1, 4, batch_first=True),
            ),
            True,
        ),
        (Step(lambda _, x: x if x.sum() > 0 else -x), False),
        (Step(lambda _, x: x + x[x > 0].sum()), False),
        (Step(lambda _, x: x * torch.tensor([1, 2, 3])), False),
        (Step(lambda _, x: (x.to("meta"), x)[1]), False),
        (Step(lambda _, x: x if random.random() < 2 else -x), False),
        (Step(lambda m, x: (setattr(m, "calls", m.calls + 1), x)[1]), False),
        (Step(lambda _, x, scales=iter(range(9)): x * next(scales)), False),  # noqa: B008
        (Step(lambda m, x: m.inner(x), nn.BatchNorm1d(3, momentum=None)), False),
        (Step(lambda m, x: m.inner(x)[0], nn.GRU(3, 3)), False),
        (hooked(), False),
    ],
)
def test_only_a_step_that_python_does_not_steer_is_captured(model, allowed):
    settings = {"epochs": 9, "min_steps": 0, "batch_size": 8, "learning_rate": 1, "weight_decay": 0}
    before = copy.deepcopy(model)
    assert _graphs.can_capture(Training(model, X, Y, device=None, seed=0, **settings)) == allowed
    assert same(model, before)


def test_a_loss_left_from_the_users_own_loop_keeps_the_step_from_capture(imitate):
    replays, model = imitate(), network()
    loss = model(torch.tensor(X).float()).sum()
    loss.backward()
    deep.train(model, X, Y, epochs=0, min_steps=12)
    assert not replays
    del loss
    deep.train(model, X, Y, epochs=0, min_steps=12)
    assert replays


def test_the_switches_for_determinism_are_put_back(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", True)
    with _state.deterministic():
        assert torch.are_deterministic_algorithms_enabled() and not torch.backends.cudnn.benchmark
    assert not torch.are_deterministic_algorithms_enabled() and torch.backends.cudnn.benchmark


def test_seeding_touches_one_accelerator_only(monkeypatch):
    states = {torch.device("cuda", n): f"state {n}" for n in range(2)}
    before, generator = dict(states), torch.Generator
    monkeypatch.setattr(torch, "Generator", lambda _: generator())
    monkeypatch.setattr(torch.cuda, "get_rng_state", states.get)
    monkeypatch.setattr(torch.cuda, "set_rng_state", lambda state, at: states.update({at: state}))
    monkeypatch.setattr(torch.cuda, "manual_seed_all", lambda _: states.clear())
    with _state.seeded(7, torch.device("cuda", 1)):
        untouched, chosen = states.values()
        assert untouched == "state 0" and torch.equal(
            chosen, generator().manual_seed(7).get_state()
        )
    assert states == before


@needs_gpu
def test_on_a_gpu_a_seed_gives_one_network_alone_or_in_company(monkeypatch):
    recorded, record = [], _graphs._record
    monkeypatch.setattr(_graphs, "_record", lambda *a: recorded.append(record(*a)) or recorded[-1])
    together = trained_together("cuda")
    alone = deep.train(network(), X[:20], Y[:20], epochs=0, min_steps=12, seed=20, device="cuda")
    assert recorded == [True] * 3 and same(together[1], alone)
    draws = deep.mc_dropout(alone, X, as_tensor=True)
    np.testing.assert_allclose(draws.cpu(), deep.mc_dropout(alone, X, device="cpu"), atol=1e-2)
