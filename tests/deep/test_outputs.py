"""Logits get one softmax or sigmoid, probabilities get none, and unclear outputs are refused."""

import copy
from types import SimpleNamespace

import numpy as np
import pytest

torch = pytest.importorskip("torch")
deep = pytest.importorskip("gbald.deep")
nn = torch.nn

X = torch.tensor(np.random.default_rng(0).normal(size=(20, 4)), dtype=torch.float32)


class Ending(nn.Module):
    """A network whose logits go through a function."""

    def __init__(self, end, width=3, scale=1.0, shift=0.0):
        super().__init__()
        torch.manual_seed(0)
        self.body = nn.Sequential(nn.Linear(4, 8), nn.Sigmoid(), nn.Dropout(), nn.Linear(8, width))
        self.end, self.scale, self.shift = end, scale, shift

    def forward(self, x):
        return self.end(self.scale * self.body(x) + self.shift)


def as_columns(scores):
    scores = scores.detach().reshape(len(scores), -1)
    return torch.cat([1 - scores, scores], 1) if scores.shape[1] == 1 else scores


PROBABILITIES = {
    "softmax": Ending(nn.Softmax(1)),
    "by hand": Ending(lambda z: z.exp() / z.exp().sum(1, keepdim=True)),
    "exp of log": Ending(lambda z: z.log_softmax(1).exp()),
    "sigmoid": Ending(nn.Sigmoid(), 1),
    "rare class": Ending(lambda z: torch.sigmoid(z).squeeze(1), 1, shift=-8),
    "in place": Ending(lambda z: z.sigmoid_().clamp(1e-6, 1), 1),
    "one column of a softmax": Ending(lambda z: z.softmax(1)[:, 1]),
    "mean of an ensemble": Ending(lambda z: z.sigmoid().mean(1)),
    "complement": Ending(lambda z: 1 - z.sigmoid(), 1),
    "tags": Ending(torch.sigmoid),
}


@pytest.mark.parametrize("name", PROBABILITIES)
def test_probabilities_come_back_as_they_are(name):
    model = PROBABILITIES[name].eval()
    for options in ({}, {"output": "probs"}, {"batch_size": 1}):
        got = deep.predict_proba(model, X, **options)
        np.testing.assert_allclose(got, as_columns(model(X)), atol=1e-6)
    np.testing.assert_array_equal(
        deep.mc_dropout(model, X, 3), deep.mc_dropout(model, X, 3, output="probs")
    )


@pytest.mark.filterwarnings("ignore:.*jit")
@pytest.mark.skipif(not hasattr(torch.jit, "script"), reason="this torch has no TorchScript")
def test_a_sigmoid_is_seen_inside_torchscript_and_in_inference_mode():
    model = nn.Sequential(nn.Linear(4, 1), nn.Sigmoid(), nn.Flatten(0))
    expected = as_columns(model(X))
    np.testing.assert_allclose(deep.predict_proba(torch.jit.script(model), X), expected, atol=1e-6)
    with torch.inference_mode():
        np.testing.assert_allclose(deep.predict_proba(model, X), expected, atol=1e-6)


@pytest.mark.parametrize("width", [1, 3])
def test_logits_that_happen_to_lie_between_0_and_1_are_still_logits(width):
    model = Ending(lambda z: z, width, scale=0.1, shift=0.5).eval()
    assert 0 < model(X).min() < model(X).max() < 1
    expected = as_columns(model(X).sigmoid() if width == 1 else model(X).softmax(1))
    np.testing.assert_allclose(deep.predict_proba(model, X), expected, atol=1e-6)


@pytest.mark.parametrize(
    "end", [lambda z: 1 / (1 + (-z).exp()), lambda z: (z.tanh() + 1) / 2, lambda z: z.clamp(0, 1)]
)
def test_outputs_that_could_be_either_are_refused_until_the_caller_says(end):
    model = Ending(end, 1, shift=0.5).eval()
    for call in (deep.predict_proba, deep.mc_dropout):
        with pytest.raises(ValueError, match="could be logits or probabilities"):
            call(model, X)
    np.testing.assert_allclose(deep.predict_proba(model, X, output="probs"), as_columns(model(X)))
    as_logits = as_columns(model(X).sigmoid())
    np.testing.assert_allclose(deep.predict_proba(model, X, output="logits"), as_logits)
    with pytest.raises(ValueError, match="end the model with a linear layer"):
        deep.train(model, X, X[:, 0] > 0, epochs=1, min_steps=0)


def test_a_later_batch_can_show_that_the_outputs_are_logits():
    logits = torch.tensor([[0.2, 0.1], [0.3, 0.3], [4.0, 0.0]])
    np.testing.assert_allclose(
        deep.predict_proba(nn.ReLU(), logits, batch_size=1), logits.softmax(1)
    )


def test_a_transformers_configuration_says_what_its_logits_mean():
    model = Ending(lambda z: {"logits": z}, scale=9).eval()
    model.config = SimpleNamespace(problem_type="multi_label_classification")
    expected = model(X)["logits"].sigmoid().detach()
    np.testing.assert_allclose(deep.predict_proba(model, X), expected)
    model.config.problem_type = "regression"
    with pytest.raises(ValueError, match="is a regression"):
        deep.predict_proba(model, X)


@pytest.mark.parametrize(("width", "last"), [(2, nn.Softmax(1)), (1, nn.Sigmoid())])
def test_a_last_softmax_or_sigmoid_does_not_change_what_is_learnt(width, last):
    torch.manual_seed(0)
    plain = nn.Sequential(nn.BatchNorm1d(4), nn.Dropout(0.1), nn.Linear(4, width))
    squashed = nn.Sequential(*copy.deepcopy(plain), last)
    for model in (plain, squashed):
        deep.train(model, X, X[:, 0] > 0, epochs=0, min_steps=20, learning_rate=0.05)
    torch.testing.assert_close(squashed.state_dict(), plain.state_dict(), atol=1e-4, rtol=0)


def test_a_sigmoid_for_each_class_is_trained_against_the_other_classes():
    y = X[:, :3].argmax(1)
    model = nn.Sequential(nn.Linear(4, 3), nn.Sigmoid())
    fitted = deep.TorchClassifier(model, epochs=0, min_steps=60, learning_rate=0.3).fit(X, y)
    assert (deep.predict_proba(fitted.network_, X).round() == np.eye(3)[y]).mean() > 0.85
    np.testing.assert_allclose(fitted.predict_proba(X).sum(axis=1), 1, atol=1e-5)
