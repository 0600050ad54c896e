"""The model's file."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import gbald
from gbald._model import archive, graph, parts, scaling

FIXTURES = Path(__file__).parent / "fixtures"
X = np.random.default_rng(0).normal(size=(40, 3))
Y = np.array(["é", "b", "c"], object)[X.argmax(axis=1)]
WIDE = sparse.hstack([sparse.csr_matrix(X), sparse.csr_matrix((40, 1100))])
PRIOR = 0.1 + 0.7 * np.eye(3)[X.argmin(axis=1)]
CASES = {
    "classes": (X, {"labels": Y[:20], "prior": PRIOR, "metric": "cosine"}),
    "tags": (WIDE, {"labels": X[:20] > 0, "task": "multilabel"}),
    "values": (X, {"labels": X[:20, 0] ** 2, "task": "regression"}),
}


def outputs(model, x):
    return model.predict(x, True) if model.task == "regression" else model.predict_proba(x)


@pytest.fixture
def saved(tmp_path):
    gbald.fit(X, [0, 1], ["a", "b"]).save(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize("case", CASES)
def test_a_loaded_model_is_the_saved_one_whatever_the_defaults(case, tmp_path, monkeypatch):
    x, options = CASES[case]
    model = gbald.fit(x, range(20), **options)
    model.save(tmp_path / "model")
    expected, decisions = outputs(model, x), model.predict(x)
    monkeypatch.setattr(graph, "NEIGHBOURS", 1)
    monkeypatch.setattr(graph, "SHARPNESS", 1.0)
    monkeypatch.setattr(parts, "PRIOR_SHARE", 0.1)
    monkeypatch.setattr(scaling, "_FARTHEST", 0.1)
    loaded = gbald.load_model(tmp_path / "model")
    np.testing.assert_array_equal(outputs(loaded, x), expected)
    np.testing.assert_array_equal(loaded.predict(x), decisions)
    assert loaded.suspects() == model.suspects()


@pytest.mark.parametrize("case", CASES)
def test_files_of_version_1_still_predict_the_same(case):
    model = gbald.load_model(FIXTURES / f"{case}.v1.gbald")
    got = outputs(model, np.load(FIXTURES / "rows.npz")[case])
    np.testing.assert_allclose(got, np.load(FIXTURES / "outputs.npz")[case], atol=1e-4)


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("release_*/*.gbald")), ids=lambda p: p.stem)
def test_models_of_earlier_releases_predict_as_they_did(path):
    with np.load(path.with_name("expected.npz")) as stored:
        expected, suspects = stored[path.stem], stored[f"{path.stem}.suspects"]
        rows = stored.get(f"{path.stem}.rows", stored["rows"])
    table = path.with_suffix(".csv")
    model = gbald.load_model(path)
    got = outputs(model, table if table.exists() else rows)
    got = np.column_stack(got) if model.task == "regression" else got
    np.testing.assert_allclose(got, expected, rtol=1e-5, atol=1e-5)
    np.testing.assert_array_equal(model.suspects().indices, suspects)


def flipped(data, at, bit):
    return data[:at] + bytes([data[at] ^ 1 << bit]) + data[at + 1 :]


def test_any_flipped_bit_is_refused(saved):
    whole, rng = saved.read_bytes(), np.random.default_rng(0)
    places = [*rng.integers(len(whole), size=120), *range(len(whole) - 100, len(whole), 4)]
    versions = [b"", b"id,label\n", whole[: len(whole) // 2], whole + b"\n"]
    for version in versions + [flipped(whole, at, rng.integers(8)) for at in places]:
        saved.write_bytes(version)
        with pytest.raises(ValueError, match="is damaged, or is not a gbald model"):
            gbald.load_model(saved)


def test_damage_to_the_header_of_an_array_is_refused_in_version_1(tmp_path):
    whole = (FIXTURES / "release_0.2" / "words.gbald").read_bytes()
    starts = [at for at in range(len(whole)) if whole.startswith(b"\x93NUMPY", at)]
    assert len(starts) > 10
    for start in starts:
        (tmp_path / "model").write_bytes(flipped(whole, start + 8, 1))
        with pytest.raises(ValueError, match="is damaged"):
            gbald.load_model(tmp_path / "model")


def test_a_newer_version_asks_for_an_upgrade(saved):
    header = json.dumps({"format": "gbald model", "version": 3}).encode()
    with saved.open("wb") as file:
        np.savez(file, header=np.frombuffer(header, np.uint8))
    with pytest.raises(ValueError, match="version 3; upgrade gbald"):
        gbald.load_model(saved)


def test_arrays_that_do_not_fit_together_are_refused(saved):
    header, arrays = archive.unpack(saved.read_bytes())
    saved.write_bytes(archive.pack(header, arrays | {"model.classes": np.arange(5)}))
    with pytest.raises(ValueError, match="do not fit together"):
        gbald.load_model(saved)


def test_nothing_is_unpickled_or_unpacked_without_limit(saved):
    with saved.open("wb") as file:
        np.savez(file, header=np.array([print, print]))
    with pytest.raises(ValueError, match="is damaged"):
        gbald.load_model(saved)
    with saved.open("wb") as file:
        np.savez_compressed(file, header=np.zeros(10**6, np.uint8))
    with pytest.raises(ValueError, match="it is compressed"):
        gbald.load_model(saved)
    claim = io.BytesIO()
    shape = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    np.lib.format.write_array_header_1_0(claim, shape)
    with zipfile.ZipFile(saved, "w") as file:
        file.writestr("header.npy", claim.getvalue())
    with pytest.raises(ValueError, match="the size that it claims"):
        gbald.load_model(saved)
