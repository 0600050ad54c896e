import copy
import random

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from torch import nn  # noqa: E402
from torch.utils.data import DataLoader, TensorDataset  # noqa: E402

import gbald  # noqa: E402
from deep.networks import Net  # noqa: E402
from deep.tiny_models import SIZES  # noqa: E402
from gbald.deep import features, mc_dropout, mlp, mnist_cnn, paper_cnn  # noqa: E402
from gbald.deep._dropout.sampler import _Sampler  # noqa: E402


def dense(forward, **layers):
    return Net(forward, a=nn.Linear(6, 6), out=nn.Linear(6, 3), drop=nn.Dropout(), **layers)


def in_place_sum(m, x):
    hidden = m.a(x)
    hidden += m.drop(hidden)
    return m.out(hidden)


def branch_on_values(m, x):
    hidden = m.drop(m.a(x))
    return m.out(hidden if hidden.isfinite().all() else -hidden)


def transformer():
    encoder = nn.TransformerEncoderLayer(6, 2, 8, dropout=0.3)
    return dense(lambda m, x: m.out(m.encoder(x.transpose(0, 1)).mean(0)), encoder=encoder)


def viewing_cnn():
    layers = {"conv": nn.Conv2d(3, 4, 3), "drop": nn.Dropout2d(), "out": nn.Linear(16, 3)}
    return Net(lambda m, x: m.out(m.drop(m.conv(x)).view(len(x), -1)), **layers)


MODELS = {
    "mlp": (lambda: mlp((6,), 3), (6,)),
    "mnist": (lambda: mnist_cnn((1, 16, 16)), (1, 16, 16)),
    "paper": (lambda: paper_cnn((3, 8, 8), filters=(4, 8)), (3, 8, 8)),
    "view": (viewing_cnn, (3, 4, 4)),
    "skip": (lambda: dense(lambda m, x: m.out(x + m.drop(m.a(x)))), (6,)),
    "in-place sum": (lambda: dense(in_place_sum), (6,)),
    "branch": (lambda: dense(branch_on_values), (6,)),
    "shared": (lambda: dense(lambda m, x: m.out(m.drop(m.a(m.drop(x))))), (6,)),
    "weights": (lambda: dense(lambda m, x: m.out(x @ m.drop(m.a.weight))), (6,)),
    "in-place input": (
        lambda: nn.Sequential(
            nn.LeakyReLU(inplace=True), nn.Dropout(inplace=True), nn.Linear(6, 3)
        ),
        (6,),
    ),
    "time first": (
        lambda: dense(lambda m, x: m.out(m.drop(m.a(x.transpose(0, 1))).mean(0))),
        (3, 6),
    ),
    "recurrent": (
        lambda: dense(
            lambda m, x: m.out(m.rnn(m.drop(x))[0][:, -1]), rnn=nn.LSTM(6, 6, batch_first=True)
        ),
        (4, 6),
    ),
    "transformer": (transformer, (4, 6)),
}


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def rows(count, *shape):
    return np.random.default_rng(0).normal(size=(count, *shape)).astype(np.float32)


@pytest.mark.parametrize("name", MODELS)
def test_batches_give_what_whole_passes_give_row_by_row(name, monkeypatch):
    build, shape = MODELS[name]
    model, X = build(), torch.from_numpy(rows(9, *shape))
    before = X.clone()
    fast = mc_dropout(model, X, 5, batch_size=4)
    monkeypatch.setattr(_Sampler, "_vmap_over_draws", _Sampler._loop_over_draws)
    slow = np.concatenate([mc_dropout(model, row[None], 5) for row in X])
    np.testing.assert_allclose(fast, slow, atol=1e-5)
    assert fast.std(axis=1).mean() > 1e-4
    assert torch.equal(X, before)


@pytest.mark.parametrize(
    "layer",
    [
        nn.Dropout(0.3),
        nn.Dropout1d(0.3),
        nn.Dropout2d(0.3),
        nn.Dropout3d(0.3),
        nn.AlphaDropout(0.3),
        nn.FeatureAlphaDropout(0.3),
    ],
    ids=repr,
)
def test_draws_are_distributed_as_torchs_own(layer):
    shape = {nn.Dropout1d: (2, 2), nn.Dropout3d: (2, 2, 1, 1)}.get(type(layer), (2, 2, 1))
    model = nn.Sequential(layer, nn.Flatten()).train()
    x = torch.tensor([0.3, 1.0, -0.5, 2.0]).reshape(1, *shape)
    theirs = model(x.repeat_interleave(4000, dim=0)).softmax(-1).numpy()
    ours = mc_dropout(model, x, 4000)[0]
    gaps = np.abs(np.unique(ours, axis=0)[:, None] - np.unique(theirs, axis=0)).max(axis=2)
    assert max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) < 1e-5
    np.testing.assert_allclose(ours.mean(axis=0), theirs.mean(axis=0), atol=0.02)


def test_layers_before_the_first_dropout_run_once():
    model, seen = mlp((6,), 3), []
    model[1].register_forward_hook(lambda _, x, y: seen.append(len(y)))
    mc_dropout(model, rows(500, 6), 20)
    assert 500 <= sum(seen) < 550


def test_a_shortcut_that_fails_midway_falls_back():
    def forward(m, x):
        hidden = m.drop(m.a(x))
        return m.out(hidden if len(x) != 1 or hidden.isfinite().all() else -hidden)

    model, X = dense(forward), rows(9, 6)
    np.testing.assert_allclose(mc_dropout(model, X, batch_size=4), mc_dropout(model, X), atol=1e-6)


def test_a_shared_module_gets_a_new_mask_at_each_call():
    model = Net(lambda m, x: m.drop(x) - m.drop(x), drop=nn.Dropout())
    assert mc_dropout(model, rows(2, 6)).std(axis=1).min() > 0


def test_the_seed_alone_decides_and_torchs_state_is_untouched():
    model, X = mlp((6,), 3), rows(5, 6)
    first = mc_dropout(model, X, seed=1)
    state = torch.manual_seed(99).get_state()
    np.testing.assert_array_equal(mc_dropout(model, TensorDataset(torch.tensor(X)), seed=1), first)
    assert torch.equal(torch.get_rng_state(), state)
    assert not np.array_equal(mc_dropout(model, X, seed=2), first)


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("fails", [False, True])
def test_the_model_is_left_as_it_was_found(training, fails):
    def forward(m, x):
        if fails and len(x) == 1:
            raise KeyError("the model's own")
        return m.out(m.drop(m.norm(m.a(x))))

    model = dense(forward, norm=nn.BatchNorm1d(6)).train(training)
    model.layers.out.train(not training)
    modes = [module.training for module in model.modules()]
    state = copy.deepcopy(model.state_dict())
    if fails:
        with pytest.raises(KeyError, match="own"):
            mc_dropout(model, rows(9, 6), batch_size=4)
    else:
        assert mc_dropout(model, rows(9, 6), batch_size=4)[-1].std(axis=0).min() > 0
    assert [module.training for module in model.modules()] == modes
    assert all(torch.equal(value, state[name]) for name, value in model.state_dict().items())
    assert not any(module._forward_hooks for module in model.modules())


class Attention(nn.Module):
    """Gives its rate only in training, as transformers' attention does."""

    def __init__(self, **options):
        super().__init__()
        self.options = options

    def forward(self, x):
        attend, p = nn.functional.scaled_dot_product_attention, 0.4 if self.training else 0.0
        return attend(x[:, None], x[:, None], x[:, None], dropout_p=p, **self.options).flatten(1)


def heads(**options):
    attention = nn.MultiheadAttention(2, 2, dropout=0.4, batch_first=True)
    return Net(lambda m, x: m.heads(x, x, x, **options)[0].flatten(1), heads=attention)


FUNCTIONS = {
    "in training": lambda: Net(lambda m, x: nn.functional.dropout(x, 0.3, m.training).flatten(1)),
    "always": lambda: Net(lambda m, x: torch.dropout(x, 0.3, True).flatten(1)),
    "in place": lambda: Net(lambda m, x: (nn.functional.dropout1d(x, inplace=True) + x).flatten(1)),
    "attention": Attention,
    "causal": lambda: Attention(is_causal=True, scale=2.0),
    "masked": lambda: Attention(attn_mask=torch.tensor([[True, False], [True, True]])),
    "heads": heads,
    "heads without weights": lambda: heads(need_weights=False, attn_mask=torch.eye(2)),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_dropout_functions_are_sampled_as_in_training_with_shared_masks(name):
    model, x = FUNCTIONS[name]().eval(), torch.tensor([[[0.3, 1.0], [-0.5, 2.0]]])
    ours = mc_dropout(model, x.repeat(3, 1, 1), 1500, batch_size=2)
    assert not any(module.training or module._forward_pre_hooks for module in model.modules())
    np.testing.assert_allclose(ours[1:], ours[[0, 0]], atol=1e-6)
    theirs = model.train()(x.repeat(20_000, 1, 1)).softmax(-1).detach().numpy()
    gaps = np.abs(np.unique(ours[0], axis=0)[:, None] - np.unique(theirs, axis=0)).max(axis=2)
    assert gaps.min(axis=1).max() < 1e-5
    np.testing.assert_allclose(ours[0].mean(axis=0), theirs.mean(axis=0), atol=0.02)
    np.testing.assert_allclose(ours[0].std(axis=0), theirs.std(axis=0), atol=0.02)


def test_a_transformers_attention_is_sampled():
    transformers = pytest.importorskip("transformers")
    rates = {
        "hidden_dropout_prob": 0.0,
        "attention_probs_dropout_prob": 0.5,
        "initializer_range": 1.0,
    }
    model = transformers.BertForSequenceClassification(transformers.BertConfig(**SIZES, **rates))
    ids, mask = torch.tensor([[1, 2, 3, 0]] * 3), torch.tensor([[1, 1, 1, 0]] * 3)
    draws = mc_dropout(model, TensorDataset(ids, mask, torch.zeros(3)), 8, batch_size=2)
    assert draws.std(axis=1).min() > 1e-3
    ids[:, -1] = 5  # which the mask hides
    np.testing.assert_allclose(mc_dropout(model, (ids, mask), 8), draws[[0, 0, 0]], atol=1e-5)


@pytest.mark.parametrize(
    "other_work",
    [
        lambda m, x: x + 1,
        lambda m, x: x if random.random() < 2 else -x,
        lambda m, x: (m.a.weight.data.mul_(2), x)[1],
        lambda m, x: (setattr(m, "calls", m.calls + 1), x)[1],
        lambda m, x: nn.functional.dropout(x) + m.needs_labels,
    ],
)
def test_a_module_that_does_more_in_training_is_refused_and_unchanged(other_work):
    model = dense(
        lambda m, x: m.out(nn.functional.dropout(other_work(m, x)) if model.training else m.drop(x))
    ).eval()
    model.layers.calls, weight, state = 0, model.layers.a.weight.clone(), random.getstate()
    with pytest.raises(ValueError, match="dropout in Net cannot be switched on"):
        mc_dropout(model, rows(4, 6))
    assert torch.equal(model.layers.a.weight, weight)
    assert (model.layers.calls, random.getstate()) == (0, state)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_compiled_model_that_has_run_is_still_seen_into():
    plain, X = dense(lambda m, x: m.out(m.drop(m.a(x)))).eval(), torch.from_numpy(rows(5, 6))
    compiled = torch.compile(plain, backend="eager")
    with torch.no_grad():
        compiled(X)
    np.testing.assert_array_equal(mc_dropout(compiled, X), mc_dropout(plain, X))
    for layer in (None, "layers.a"):
        np.testing.assert_array_equal(*(features(m, X, layer=layer) for m in (compiled, plain)))


def test_every_kind_of_input_gives_the_same_draws(tmp_path):
    model, X = mlp((6,), 3), rows(7, 6)
    np.save(tmp_path / "x.npy", X)
    pairs = TensorDataset(torch.from_numpy(X), torch.zeros(7))
    inputs = [
        X.astype(np.float64),
        X.tolist(),
        np.asfortranarray(X),
        np.load(tmp_path / "x.npy", mmap_mode="r"),
        torch.tensor(X, requires_grad=True),
        pairs,
        DataLoader(pairs, batch_size=3),
    ]
    for data in inputs:
        np.testing.assert_allclose(mc_dropout(model, data), mc_dropout(model, X), atol=1e-6)


def test_mappings_are_passed_as_keywords_and_token_ids_stay_integers():
    class Text(nn.Module):
        def __init__(self):
            super().__init__()
            self.words, self.drop = nn.Embedding(9, 3), nn.Dropout()

        def forward(self, ids, mask):
            return {"logits": self.drop((self.words(ids) * mask[..., None]).sum(1))}

    items = [{"ids": torch.tensor([i, 1]), "mask": torch.ones(2), "labels": 0} for i in range(5)]
    model, whole = Text(), torch.utils.data.default_collate(items)
    probs = mc_dropout(model, DataLoader(items, batch_size=2), 8)
    assert probs.shape == (5, 8, 3)
    np.testing.assert_allclose(mc_dropout(model, whole, 8, batch_size=3), probs, atol=1e-6)


def test_one_logit_is_two_classes():
    model = nn.Sequential(nn.Dropout(), nn.Linear(6, 1))
    squeezed = Net(lambda m, x: m.inner(x).sigmoid().squeeze(), inner=model)
    probs = mc_dropout(model, rows(5, 6))
    assert probs.shape == (5, 20, 2)
    same = mc_dropout(squeezed, rows(5, 6), output="probs", batch_size=4)
    np.testing.assert_allclose(same, probs, atol=1e-6)


def test_huge_logits_give_finite_scores():
    model = Net(lambda m, x: 1e4 * m.drop(x).sign(), drop=nn.Dropout())
    assert np.isfinite(gbald.bald_scores(mc_dropout(model, rows(5, 6)))).all()


def test_reduce_sees_one_block_at_a_time():
    model, X, sizes = mlp((6,), 3), rows(10, 6), []

    def spread(block):
        sizes.append(len(block))
        return block.std(axis=1)

    reduced = mc_dropout(model, X, reduce=spread, batch_size=4)
    np.testing.assert_allclose(reduced, mc_dropout(model, X).std(axis=1), atol=1e-6)
    assert sizes == [4, 4, 2]


def test_a_nan_is_an_error_that_names_the_row():
    X = rows(9, 6)
    X[6, 2] = np.nan
    with pytest.raises(ValueError, match="row 6 is not finite"):
        mc_dropout(mlp((6,), 3), X, batch_size=4)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"model": print}, TypeError, "nn.Module"),
        ({"model": nn.Unflatten(1, (2, 3))}, ValueError, "one row of class scores"),
        ({"data": rows(0, 6)}, ValueError, "no rows"),
        ({"data": iter([])}, TypeError, "must be an array"),
        ({"data": ["some text"]}, TypeError, "must hold numbers"),
        ({"data": DataLoader(rows(4, 6), shuffle=True)}, ValueError, "shuffle=False"),
        ({"data": DataLoader(rows(4, 6), 3, drop_last=True)}, ValueError, "drop_last=False"),
        ({"n_draws": 0}, ValueError, "n_draws"),
        ({"output": "probs"}, ValueError, "row 0 is not a probability"),
        ({"output": "scores"}, ValueError, "output must be"),
        ({"device": "abacus"}, ValueError, "try 'cpu'"),
    ],
)
def test_bad_input(options, error, message):
    with pytest.raises(error, match=message):
        mc_dropout(**{"model": mlp((6,), 3), "data": rows(4, 6), **options})
