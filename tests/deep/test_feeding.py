"""Result i is that of row i, from all of its input, or else the call is refused."""

import numpy as np
import pandas as pd
import pytest

import gbald

torch = pytest.importorskip("torch")
deep = pytest.importorskip("gbald.deep")
nn, DataLoader, TensorDataset = (
    torch.nn,
    torch.utils.data.DataLoader,
    torch.utils.data.TensorDataset,
)

X = torch.tensor(np.random.default_rng(0).normal(size=(20, 4)), dtype=torch.float32)
MASK, Y, ORDER = X.roll(1, 0) > 0, torch.zeros(20), X[:, 0].argsort().tolist()
NET = deep.mlp((4,), 3, hidden=(8,)).eval()


class Masked(nn.Module):
    def forward(self, x, state=None, padding_mask=None):
        return x if padding_mask is None else x.masked_fill(padding_mask, 0)


class Siamese(nn.Module):
    def forward(self, a, b):
        return a - 2 * b


class Stream(torch.utils.data.IterableDataset):
    def __iter__(self):
        return iter(X)


def by_first_value(items):
    items.sort(key=lambda row: row[0])
    return torch.stack(items)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sampler": ORDER}, "sorts, repeats or drops"),
        ({"sampler": range(10)}, "Subset"),
        ({"batch_sampler": [ORDER[:9], ORDER[9:]]}, "sorts, repeats or drops"),
        ({"batch_size": None, "sampler": [ORDER[:9], ORDER[9:]]}, "sorts, repeats or drops"),
        ({"batch_size": 8, "collate_fn": by_first_value}, "collate_fn reorders"),
        (
            {"batch_size": 8, "collate_fn": lambda x: torch.stack(x)[torch.randperm(len(x))]},
            "collate_fn reorders",
        ),
        (
            {
                "batch_size": 8,
                "collate_fn": lambda items: torch.stack([x for x in items if x[0] > 0]),
            },
            "rows for its 20 examples",
        ),
    ],
)
def test_loaders_that_move_or_lose_rows_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        deep.predict_proba(NET, DataLoader(X, **options))


@pytest.mark.parametrize(
    "data",
    [
        DataLoader(X, batch_sampler=[range(9), range(9, 20)]),
        DataLoader(X, 8, collate_fn=torch.stack),
        DataLoader(X, 8, collate_fn=lambda items: torch.stack(items) + 1e-6 * torch.rand(())),
        Stream(),
        pd.Series(list(X.numpy()), index=ORDER),
        TensorDataset(X, Y, torch.arange(20)),
        TensorDataset(X, MASK, Y),
    ],
)
def test_rows_in_order_are_taken(data):
    np.testing.assert_allclose(deep.predict_proba(NET, data), deep.predict_proba(NET, X), atol=1e-5)


@pytest.mark.parametrize(
    "data",
    [
        TensorDataset(X, MASK, Y),
        DataLoader(TensorDataset(X, MASK), 8),
        (X, MASK, Y),
        (X.numpy(), MASK.numpy()),
        {"x": X, "padding_mask": MASK, "state": None},
    ],
)
def test_a_mask_reaches_the_model(data):
    expected = X.masked_fill(MASK, 0).softmax(1)
    np.testing.assert_allclose(
        deep.predict_proba(Masked(), data, batch_size=7), expected, atol=1e-6
    )


@pytest.mark.parametrize(
    "data",
    [
        [((a, b), 0) for a, b in zip(X, X**2, strict=True)],
        list(zip(X, X**2, strict=True)),
        TensorDataset(X, X**2, Y),
        (X, X**2),
        ((X, X**2), Y),
    ],
)
def test_a_second_input_reaches_the_model(data):
    expected = (X - 2 * X**2).softmax(1)
    np.testing.assert_allclose(deep.predict_proba(Siamese(), data), expected, atol=1e-6)


class Bert(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(9, 3)

    def forward(self, input_ids, attention_mask=None, token_type_ids=None, labels=None):
        tokens = self.words(input_ids if token_type_ids is None else input_ids + token_type_ids)
        return (tokens if attention_mask is None else tokens * attention_mask[..., None]).sum(1)


class Wrapper(nn.Module):
    def forward(self, x, **inputs):
        return x


class Lengths(nn.Module):
    def forward(self, x, lengths=None):
        return x


class Unnamed(nn.Module):
    def forward(self, x, keep=None):
        return x


IDS = torch.tensor([[1, 2, 3, 0], [4, 5, 6, 7]] * 10)
ATTENDED, TYPES = (IDS > 0).long(), torch.tensor([[0, 0, 1, 0], [0, 0, 1, 1]] * 10)


@pytest.mark.parametrize(
    ("model", "parts"),
    [
        (Masked(), (X, MASK, MASK, Y)),
        (Masked(), (X, Y, Y)),
        (Masked(), (X, X, Y)),
        (Bert(), (IDS, ATTENDED, TYPES, Y)),
        (Bert(), (IDS, TYPES, ATTENDED, Y)),
        (Bert(), (IDS, ATTENDED, TYPES)),
        (Bert(), (IDS, TYPES, Y)),
        (Bert(), (IDS, ATTENDED, Y, Y)),
        (Wrapper(), (X, MASK, Y)),
        (Lengths(), (X, Y)),
        (Unnamed(), (X, MASK)),
    ],
)
def test_parts_whose_place_is_unclear_are_refused(model, parts):
    for data in (TensorDataset(*parts), parts):
        with pytest.raises(TypeError, match="unclear which of them are for the model's arguments"):
            deep.predict_proba(model, data)


def test_named_parts_and_a_lone_mask_all_reach_a_transformer():
    model = Bert().requires_grad_(False)
    named = {"input_ids": IDS, "attention_mask": ATTENDED, "token_type_ids": TYPES}
    data = torch.utils.data.StackDataset(**named, labels=Y)
    np.testing.assert_allclose(deep.predict_proba(model, data), model(**named).softmax(1))
    data = TensorDataset(IDS, ATTENDED, Y)
    np.testing.assert_allclose(deep.predict_proba(model, data), model(IDS, ATTENDED).softmax(1))


def test_nested_parts_that_the_model_cannot_take_are_refused():
    with pytest.raises(TypeError, match="holds 2; give each example as a mapping"):
        deep.predict_proba(NET, [((x, x), 0) for x in X])
    with pytest.raises(TypeError, match="mapping under 'state'"):
        deep.predict_proba(Masked(), [{"x": x, "state": {"a": x}} for x in X])


@pytest.mark.parametrize("call", [deep.predict_proba, deep.features, deep.mc_dropout])
def test_results_can_stay_tensors(call):
    result = call(NET, X, as_tensor=True, batch_size=8)
    assert torch.is_tensor(result)
    np.testing.assert_array_equal(result, call(NET, X, batch_size=8))


def test_tensors_go_into_reduce_and_select():
    draws = deep.mc_dropout(NET, X, as_tensor=True)
    scores = deep.mc_dropout(NET, X, as_tensor=True, reduce=gbald.bald_scores)
    picks = gbald.select(deep.features(NET, X, as_tensor=True), 3, probs=draws, strategy="bald")
    assert picks.indices.tolist() == scores.topk(3).indices.tolist()


@pytest.mark.parametrize("call", [deep.predict_proba, deep.mc_dropout])
@pytest.mark.parametrize(
    "error", [torch.cuda.OutOfMemoryError(), RuntimeError("MPS backend out of memory")], ids=repr
)
def test_batches_shrink_to_the_memory_there_is(call, error):
    class Hungry(nn.Identity):
        most = 6

        def forward(self, x):
            if len(x) > self.most:
                raise error
            return x

    model = nn.Sequential(Hungry(), NET)
    np.testing.assert_allclose(call(model, X), call(NET, X), atol=1e-6)
    Hungry.most = 0
    with pytest.raises(type(error)):
        call(model, X)


def test_the_next_batch_is_read_before_the_last_is_waited_for():
    events = []

    class Noted(Stream):
        def __iter__(self):
            return (events.append("read") or x for x in X[:3])

    deep.mc_dropout(NET, Noted(), batch_size=1, reduce=lambda p: events.append("done") or p)
    assert events == ["read", "read", "done", "read", "done", "done"]


@pytest.mark.parametrize(
    ("columns", "given", "rows"), [(4, {}, 8192), (8192, {}, 2048), (4, {"batch_size": 256}, 256)]
)
def test_an_accelerator_takes_larger_batches_unless_told(columns, given, rows):
    from gbald.deep import _batches

    blocks = _batches.map_batches(
        lambda batch: batch.first,
        lambda block, _: [len(block)],
        torch.zeros(1, columns).expand(9000, -1),
        nn.Linear(1, 1, device="meta"),
        given.get("batch_size"),
        False,
        False,
    )
    assert blocks[0] == rows
