"""Dropout that is not an nn.Dropout module is sampled too, with one mask for all rows."""

import random

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from torch import nn  # noqa: E402
from torch.nn.utils.rnn import pack_padded_sequence  # noqa: E402
from torch.utils.data import DataLoader  # noqa: E402

from deep.networks import Net  # noqa: E402
from gbald.deep import mc_dropout, mlp  # noqa: E402
from gbald.deep._dropout.catching import FunctionCatcher  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:.*jit")
ROW = torch.tensor([[[0.3, 1.0], [-0.5, 2.0]]])


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


class Recurrent(nn.Module):
    def __init__(self, layer, **options):
        super().__init__()
        self.rnn = layer(2, 3, num_layers=2, dropout=0.5, batch_first=True, **options)
        for weight in self.parameters():
            weight.data *= 4

    def forward(self, x):
        return 3 * self.rnn(x)[0][:, -1]


class Packed(Recurrent):
    def forward(self, x):
        lengths = (x[:, :, 0] != 0).sum(1)
        packed = pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
        return 3 * self.rnn(packed)[1][-1]


class Functional(nn.Module):
    def forward(self, x):
        return nn.functional.dropout(x, 0.4, self.training).flatten(1)


class Heads(nn.Module):
    def __init__(self):
        super().__init__()
        self.heads = nn.MultiheadAttention(2, 1, dropout=0.4, batch_first=True)

    def forward(self, x):
        return 3 * self.heads(x, x, x, need_weights=False)[0].flatten(1)


class Locked(nn.Module):
    """One mask for all time steps, as in AWD-LSTM."""

    def forward(self, x):
        if self.training:
            x = x * x.new_empty(len(x), 1, 2).bernoulli_(0.6) / 0.6
        return x.flatten(1)


class Guarded(nn.Module):
    def __init__(self):
        super().__init__()
        self.drop = nn.Dropout()

    def forward(self, x):
        return (self.drop(x) if self.training else x).flatten(1)


class DropPath(nn.Module):
    def forward(self, x):
        if self.training:
            x = x * (0.6 + torch.rand(len(x), 1, 1)).floor() / 0.6
        return x.flatten(1)


def jit():
    if not hasattr(torch.jit, "script"):
        pytest.skip("this torch has no TorchScript")
    return torch.jit


def scripted(model):
    return jit().script(model)


def flat(layer):
    return nn.Sequential(layer, nn.Flatten())


MODELS = {
    "lstm": lambda: Recurrent(nn.LSTM),
    "gru both ways": lambda: Recurrent(nn.GRU, bidirectional=True),
    "packed": lambda: Packed(nn.GRU),
    "scripted": lambda: scripted(flat(nn.Dropout(0.4))),
    "scripted channels": lambda: scripted(flat(nn.Dropout1d(0.4))),
    "scripted function": lambda: scripted(Functional()),
    "scripted lstm": lambda: scripted(Recurrent(nn.LSTM)),
    "scripted attention": lambda: scripted(Heads()),
    "scripted part": lambda: nn.Sequential(scripted(nn.Dropout(0.4)), flat(nn.Dropout(0.02))),
    "scripted transformer": lambda: scripted(
        flat(nn.TransformerEncoderLayer(2, 2, 4, 0.4, batch_first=True, norm_first=True))
    ),
    "behind an if": Guarded,
    "hand-written": Locked,
    "from rand": DropPath,
    "merged rows": lambda: Net(lambda m, x: m.drop(x.view(-1, 2)).view(-1, 4), drop=nn.Dropout()),
    "noise": lambda: Net(lambda m, x: (x + torch.randn_like(x)).flatten(1)),
}


@pytest.mark.parametrize("name", MODELS)
def test_draws_vary_as_in_training_mode_and_equal_rows_get_equal_draws(name):
    model = MODELS[name]().eval()
    ours = mc_dropout(model, ROW.repeat(2, 1, 1), 500)
    assert not any(module.training for module in model.modules())
    np.testing.assert_allclose(ours[1], ours[0], atol=1e-6)
    with torch.no_grad():
        theirs = model.train()(ROW.repeat(5000, 1, 1)).softmax(-1).numpy()
    spread = theirs.std(axis=0).max()
    assert spread > 0.02
    np.testing.assert_allclose(ours[0].mean(axis=0), theirs.mean(axis=0), atol=0.2 * spread)
    np.testing.assert_allclose(ours[0].std(axis=0), theirs.std(axis=0), atol=0.2 * spread)


@pytest.mark.parametrize("name", ["lstm", "scripted", "from rand", "merged rows", "noise"])
def test_a_rows_draws_do_not_depend_on_its_batch(name):
    model, X = MODELS[name](), torch.randn(5, 2, 2)
    together = mc_dropout(model, X, 6)
    np.testing.assert_allclose(mc_dropout(model, X.flip(0), 6, batch_size=2)[::-1], together, 1e-4)
    with torch.inference_mode():
        np.testing.assert_array_equal(mc_dropout(model, X, 6), together)


@pytest.mark.filterwarnings("ignore:LSTM with projections")
@pytest.mark.parametrize("is_packed", [False, True])
@pytest.mark.parametrize(
    "rnn",
    [
        nn.LSTM(2, 4, 3, dropout=0.5, bidirectional=True, proj_size=3),
        nn.GRU(2, 4, 3, dropout=0.5, bias=False),
        nn.RNN(2, 4, 2, dropout=0.5, nonlinearity="relu", batch_first=True),
    ],
)
def test_running_a_recurrent_network_by_layers_changes_nothing(rnn, is_packed):
    x = torch.randn(4, 4, 2)
    x = pack_padded_sequence(x, [2, 4, 1, 3], enforce_sorted=False) if is_packed else x
    expected = rnn.eval()(x)
    with FunctionCatcher(lambda x, p, kind: x) as catcher:
        torch.testing.assert_close(rnn(x), expected)
    assert catcher.count == rnn.num_layers - 1


def test_a_row_keeps_its_masks_however_far_its_batch_is_padded():
    X = torch.randn(3, 5, 2)
    X[0, 2:] = 0
    batches = [X[[0, 0], :2], X, X[[0], :3]]
    summed = Net(lambda m, x: m.drop(x).sum(1), drop=nn.Dropout())
    for model in (summed, Packed(nn.GRU)):
        draws = mc_dropout(model, DataLoader(batches, batch_size=None), 8)
        np.testing.assert_allclose(draws[[1, 2, 5]], draws[[0, 0, 0]], atol=1e-6)
        assert draws.std(axis=1).min() > 0


def test_rows_that_a_later_batch_sends_down_another_branch_share_its_masks():
    def forward(m, x):
        chosen = x[:, 0] > 5
        return m.drop(x).index_put((chosen,), m.other(x[chosen])) if chosen.any() else m.drop(x)

    X = torch.tensor([[1.0, 2, 3]] * 4 + [[6.0, 5, 4]] * 2)
    draws = mc_dropout(Net(forward, drop=nn.Dropout(), other=nn.Dropout()), X, 9, batch_size=3)
    np.testing.assert_allclose(draws, draws[[0, 0, 0, 0, 4, 4]], atol=1e-6)
    assert draws.std(axis=1).min() > 0


def test_dropout_is_sampled_in_a_module_whose_output_depends_on_its_mode():
    def forward(m, x):
        logits = nn.functional.dropout(x, 0.4, m.training).flatten(1)
        return logits if m.training else logits.softmax(1)

    np.testing.assert_allclose(mc_dropout(Net(forward), ROW), mc_dropout(Functional(), ROW), 1e-6)


def test_noise_that_is_only_for_training_stays_off():
    class Augment(nn.Module):
        def forward(self, x):
            return x * torch.empty_like(x).bernoulli_(0.5) + 1 if self.training else x

    with_noise, without = (nn.Sequential(m, flat(nn.Dropout())) for m in (Augment(), nn.Identity()))
    np.testing.assert_array_equal(mc_dropout(with_noise, ROW), mc_dropout(without, ROW))


def test_an_encoder_that_also_draws_for_layer_drop_gets_all_its_dropout():
    transformers = pytest.importorskip("transformers")
    sizes = {"encoder_layers": 1, "decoder_layers": 1}
    heads = {"encoder_attention_heads": 2, "decoder_attention_heads": 2, "d_model": 8}
    widths = {"encoder_ffn_dim": 8, "decoder_ffn_dim": 8, "vocab_size": 9, "init_std": 0.5}
    config = transformers.BartConfig(**sizes, **heads, **widths, dropout=0.3, attention_dropout=0.3)
    model, ids = transformers.BartForSequenceClassification(config), torch.tensor([[0, 4, 5, 2]])
    ours = mc_dropout(model, {"input_ids": ids}, 100)[0]
    with torch.no_grad():
        theirs = model.train()(ids.repeat(2000, 1)).logits.softmax(-1).numpy()
    np.testing.assert_allclose(ours.std(axis=0), theirs.std(axis=0), rtol=0.3)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: mlp((4,), 3, dropout=0), "draws are identical"),
        (lambda: Net(lambda m, x: (m.drop(x), x)[1].flatten(1), drop=nn.Dropout()), "identical"),
        (lambda: jit().freeze(scripted(mlp((4,), 3)).eval()), "draws are identical"),
        (
            lambda: nn.Sequential(jit().trace(mlp((4,), 3).eval(), ROW), nn.Dropout()),
            "traced with its dropout off",
        ),
        (lambda: Net(lambda m, x: x.flatten(1) * random.random()), "torch's default generator"),
    ],
)
def test_a_model_that_cannot_be_sampled_is_refused(build, message):
    with pytest.raises(ValueError, match=message):
        mc_dropout(build(), ROW)
