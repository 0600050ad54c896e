import copy

import numpy as np
import pytest
from scipy.sparse import coo_matrix
from sklearn.base import clone
from sklearn.datasets import make_blobs

torch = pytest.importorskip("torch")
deep = pytest.importorskip("gbald.deep")
nn = torch.nn

X, Y = make_blobs(65, 4, centers=3, random_state=0)


@pytest.fixture
def model():
    torch.manual_seed(0)
    return deep.mlp((4,), 3, hidden=(16, 8), dropout=0.1)


def test_predictions_and_features_are_those_of_eval_mode(model):
    probs, hidden = deep.predict_proba(model, X, batch_size=32), deep.features(model, X)
    assert model.training
    with torch.no_grad():
        x = torch.tensor(X).float()
        np.testing.assert_allclose(probs, model.eval()(x).softmax(1), atol=1e-6)
        np.testing.assert_allclose(hidden, model[:-1](x), atol=1e-6)


def test_features_of_a_named_layer_survive_an_in_place_successor():
    model = nn.Sequential(nn.Linear(4, 5), nn.ReLU(inplace=True), nn.Linear(5, 2))
    expected = model[0](torch.tensor(X).float()).detach()
    for layer in ("0", model[0]):
        np.testing.assert_allclose(deep.features(model, X, layer=layer), expected, atol=1e-6)
    with pytest.raises(ValueError, match="not in the model"):
        deep.features(model, X, layer="head")
    with pytest.raises(ValueError, match="layer="):
        deep.features(nn.ReLU(), X)
    with pytest.raises(ValueError, match="a vector for every token"):
        deep.features(nn.Linear(2, 3), X.reshape(-1, 2, 2))


def test_the_mnist_network_is_the_published_one():
    ours = deep.mnist_cnn()
    assert sum(weight.numel() for weight in ours.parameters()) == 184_586
    conv, pool, relu, drop = ours[:4]
    x = torch.randn(3, 1, 28, 28)
    torch.manual_seed(1)
    published = relu(pool(drop(conv(x))))
    torch.manual_seed(1)
    torch.testing.assert_close(ours[:4](x), published)


@pytest.mark.parametrize("shape", [(1, 28, 28), (3, 32, 32), (2, 9, 14)])
def test_the_papers_network_fits_any_image(shape):
    assert deep.paper_cnn(shape, 7)(torch.zeros(2, *shape)).shape == (2, 7)


@pytest.mark.parametrize("shape", [(28, 28), (32, 32, 3)])
def test_a_wrong_image_shape_is_explained(shape):
    with pytest.raises(ValueError, match="channels, height, width"):
        deep.paper_cnn(shape)


def test_training_learns_and_is_decided_by_its_seed(model):
    twin = copy.deepcopy(model)
    state = torch.get_rng_state()
    deep.train(model.eval(), X, Y, min_steps=100, learning_rate=0.02, device="cpu")
    assert torch.equal(torch.get_rng_state(), state)
    assert not model.training
    assert (deep.predict_proba(model, X).argmax(axis=1) == Y).mean() > 0.9
    torch.manual_seed(5)
    deep.train(twin, X, Y, min_steps=100, learning_rate=0.02)
    np.testing.assert_array_equal(deep.predict_proba(twin, X), deep.predict_proba(model, X))


def test_batch_normalisation_never_meets_a_batch_of_one():
    model = nn.Sequential(nn.BatchNorm1d(4), nn.Linear(4, 1))
    deep.train(model, X, Y == 0, epochs=2, min_steps=0, batch_size=32)
    assert model[0].num_batches_tracked == 5


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (X, Y[:5], "one class for each row"),
        (X[:0], Y[:0], "at least one"),
        (X, Y - 1, "class numbers"),
        (X, Y + 1, "widen its last layer"),
        (np.where(np.arange(65)[:, None] == 7, np.nan, X), Y, "row 7"),
    ],
)
def test_training_refuses_bad_examples(model, x, y, message):
    with pytest.raises(ValueError, match=message):
        deep.train(model, x, y, epochs=1, min_steps=0)


def test_the_classifier_takes_any_labels_and_aligns_columns():
    names = np.array(["dog", "cat", "emu"])[Y]
    fitted = clone(deep.TorchClassifier(deep.mlp, epochs=0, min_steps=60))
    fitted.fit(X, names, classes=["emu", "ant", "cat", "dog"])
    assert fitted.classes_.tolist() == ["ant", "cat", "dog", "emu"]
    assert fitted.score(X, names) > 0.9
    assert fitted.predict_draws(X, 5).shape == (65, 5, 4)
    with pytest.raises(ValueError, match="classes lacks"):
        fitted.fit(X, names, classes=["cat", "dog"])


def test_the_classifier_copies_a_module_and_drops_its_unused_outputs(model):
    before = copy.deepcopy(model.state_dict())
    fitted = deep.TorchClassifier(model, epochs=1, min_steps=0).fit(X[Y < 2], Y[Y < 2])
    assert all(torch.equal(value, before[name]) for name, value in model.state_dict().items())
    np.testing.assert_allclose(fitted.predict_proba(X)[:, :2].sum(axis=1), 1, atol=1e-6)


class Mixed(nn.Module):
    """Takes numbers and a category, by keyword."""

    def __init__(self):
        super().__init__()
        self.kinds, self.head = nn.Embedding(3, 4), nn.Linear(4, 3)

    def forward(self, x, kind=None):
        return self.head(x if kind is None else x + self.kinds(kind))


@pytest.mark.parametrize(
    "form",
    [
        lambda x: (x, Y),
        lambda x: (torch.tensor(x), Y.tolist()),
        lambda x: list(zip(x, Y, strict=True)),
        lambda x: tuple(x),
        lambda x: [tuple(row) for row in x],
        lambda x: x.astype(">f4"),
        lambda x: pytest.importorskip("pandas").DataFrame(x).convert_dtypes(),
        coo_matrix,
    ],
)
def test_every_form_of_the_rows_gives_the_same_predictions(model, form):
    np.testing.assert_allclose(
        deep.predict_proba(model, form(X), batch_size=32), deep.predict_proba(model, X), atol=1e-6
    )


def test_two_rows_are_not_taken_for_a_pair(model):
    assert deep.predict_proba(model, (X[0], X[1])).shape == (2, 3)


@pytest.mark.parametrize(
    "data",
    [
        {"x": torch.tensor(X), "kind": Y},
        {"x": X.tolist(), "kind": Y.tolist(), "text": ["a"] * len(X), "labels": Y},
        {"x": X, "kind": Y.astype(np.uint16)},
        [{"x": x, "kind": kind, "text": "a"} for x, kind in zip(X, Y, strict=True)],
    ],
)
def test_no_array_of_a_mapping_is_dropped(data):
    model = Mixed()
    with torch.no_grad():
        expected = model(torch.tensor(X).float(), torch.tensor(Y)).softmax(1)
    np.testing.assert_allclose(deep.predict_proba(model, data), expected, atol=1e-6)


def test_mappings_that_cannot_be_matched_to_rows_are_refused():
    with pytest.raises(ValueError, match="one number of rows"):
        deep.predict_proba(Mixed(), {"x": X, "kind": Y[:1]})
    with pytest.raises(TypeError, match="list under 'x'"):
        deep.predict_proba(Mixed(), [{"x": x} for x in X.tolist()])


def test_training_on_a_mapping():
    data = {"x": np.zeros_like(X), "kind": Y}
    model = deep.train(Mixed(), data, Y, epochs=0, min_steps=40, learning_rate=0.1)
    np.testing.assert_array_equal(deep.predict_proba(model, data).argmax(axis=1), Y)


def test_a_frozen_or_narrow_network_is_named(model):
    narrow = deep.TorchClassifier(model, epochs=1, min_steps=0).fit(X, Y, classes=range(4))
    with pytest.raises(ValueError, match="scores 3 classes, but there are 4"):
        narrow.predict_proba(X)
    with pytest.raises(ValueError, match="no weights to train"):
        deep.train(model.requires_grad_(False), X, Y)
