"""Tables of SMILES, and tables of counts, as pools."""

import sys

import numpy as np
import pandas as pd
import pytest

import gbald
from gbald.io import read_pool
from molecules import library, write_rows

Chem = pytest.importorskip("rdkit.Chem")
POTENCY = dict(list(library().items())[:60])
SMILES = list(POTENCY)


def reference(smiles):
    from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

    morgan = GetMorganGenerator(radius=2, fpSize=2048)
    return np.array([morgan.GetCountFingerprintAsNumPy(Chem.MolFromSmiles(s)) for s in smiles])


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(**columns):
    write_rows("pool.csv", [list(columns), *zip(*columns.values(), strict=True)])
    return "pool.csv"


@pytest.mark.parametrize("name", ["smiles", "SMILES", "canonical_smiles", "IsomericSMILES"])
def test_the_fingerprints_are_the_only_features(name):
    codes = [f"Z{i}" for i in range(60)]
    pool = read_pool(table(**{name: SMILES, "code": codes, "mass": POTENCY.values()}))
    assert pool.X.dtype == np.uint8
    np.testing.assert_array_equal(pool.X, reference(SMILES))
    assert (pool.metric, list(pool.ids), pool.unreadable) == ("tanimoto", codes, [])
    assert any("left out" in note and "'mass'" in note for note in pool.notes)


def test_a_count_does_not_wrap_around():
    assert read_pool(table(smiles=["C" * 300, "CCO", "CCN"])).X[0].max() == 255


def test_options_choose_the_column_or_other_features():
    path = table(reactant_smiles=SMILES, product_smiles=SMILES[::-1], mass=POTENCY.values())
    with pytest.raises(ValueError, match=r"several columns of SMILES.*smiles_column="):
        read_pool(path)
    for options in ({"smiles_column": "2"}, {"columns": "product_smiles"}, {"exclude": "1"}):
        np.testing.assert_array_equal(read_pool(path, **options).X, reference(SMILES[::-1]))
    pool = read_pool(path, columns="mass")
    assert (pool.X.shape, pool.metric) == ((60, 1), "euclidean")
    with pytest.raises(ValueError, match=r"cannot be joined.*'mass'"):
        read_pool(path, columns=["product_smiles", "mass"])
    assert list(read_pool(table(smiles=SMILES), id_column="smiles").ids) == SMILES


def test_other_columns_are_not_taken_for_molecules():
    faces = read_pool(table(smiles=["yes", "no", "no"] * 20, age=POTENCY.values()))
    assert faces.X.shape == (60, 3)
    unnamed = read_pool(table(mol=SMILES, mass=POTENCY.values()))
    assert any("looks like SMILES; `smiles_column='mol'`" in note for note in unnamed.notes)
    embedded = pd.DataFrame({"smiles": SMILES, "vector": list(np.eye(60, 4) / 2)})
    assert read_pool(embedded).X.shape == (60, 4)


@pytest.mark.parametrize("bad", ["", "C1CC", "CC O", "CCé", "C(C)(C)(C)(C)C", "NA"])
@pytest.mark.parametrize("others", [{}, {"mass": POTENCY.values()}], ids=["alone", "beside"])
def test_an_unreadable_smiles_is_named_and_keeps_its_row(bad, others, capfd):
    pool = read_pool(table(smiles=[*SMILES[:3], bad, *SMILES[4:]], **others))
    assert pool.unreadable == [3]
    np.testing.assert_array_equal(np.delete(pool.X, 3, 0), reference(SMILES[:3] + SMILES[4:]))
    named = f"{bad!r} at line 5" if bad else "an empty cell at line 5"
    assert any(named in note for note in pool.notes)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("header", "line"),
    [("", "{} M{}"), ("", "{}\tM{}\t1.5"), ("smiles name\n", "{} M{}"), ("# all\n", "{}  M{}\r")],
)
def test_smi_files(header, line, tmp_path):
    lines = (line.format(smiles, row) + "\n" for row, smiles in enumerate(SMILES))
    (tmp_path / "pool.smi").write_text(header + "".join(lines))
    pool = read_pool("pool.smi")
    np.testing.assert_array_equal(pool.X, reference(SMILES))
    assert list(pool.ids) == [f"M{row}" for row in range(60)]


@pytest.mark.parametrize(("titles", "extension"), [("Our library\n\n", ""), ("", " |$a;b$|")])
def test_a_single_column_with_titles_or_extended_smiles(titles, extension, tmp_path):
    lines = (smiles + extension for smiles in SMILES)
    (tmp_path / "pool.csv").write_text(titles + "\n".join(["SMILES", *lines]))
    np.testing.assert_array_equal(read_pool("pool.csv").X, reference(SMILES))


def test_parquet_shards(tmp_path):
    (tmp_path / "shards").mkdir()
    frame = pd.DataFrame({"smiles": SMILES, "score": POTENCY.values()})
    frame[:30].to_parquet("shards/0.parquet", index=False)
    frame[30:].to_parquet("shards/1.parquet", index=False)
    np.testing.assert_array_equal(read_pool("shards").X, reference(SMILES))


def test_without_rdkit_the_message_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "rdkit", None)
    with pytest.raises(ImportError, match=r"molecules in 'smiles'.*gbald\[chem\]"):
        read_pool(table(smiles=SMILES))


def test_select_takes_a_frame_by_tanimoto_and_never_picks_an_unreadable_row():
    expected = gbald.select(reference(SMILES).astype(np.uint8), 5, metric="tanimoto")
    frame = pd.DataFrame({"smiles": SMILES})
    assert list(gbald.select(frame, 5)) == list(gbald.select(frame["smiles"], 5)) == list(expected)
    frame.loc[7, "smiles"] = None
    with pytest.warns(UserWarning, match="an empty cell"):
        assert 7 not in list(gbald.select(frame, 59, strategy="k_centers"))


def test_a_saved_model_predicts_new_smiles():
    frame = pd.DataFrame({"smiles": SMILES, "potency": POTENCY.values()})
    gbald.fit(frame[:50], labels=frame["potency"][:50], task="regression").save("model.gbald")
    rows, values = reference(SMILES).astype(np.uint8), list(POTENCY.values())[:50]
    direct = gbald.fit(rows[:50], labels=values, task="regression", metric="tanimoto")
    model = gbald.load_model("model.gbald")
    for new in (SMILES[50:], frame[50:], table(canonical_smiles=SMILES[50:])):
        np.testing.assert_allclose(model.predict(new), direct.predict(rows[50:]), rtol=1e-5)
    with pytest.raises(ValueError, match="'C1C' at item 1"):
        model.predict(["CC", "C1C"])


@pytest.mark.parametrize("task", ["regression", "classification", "multilabel"])
def test_a_smiles_that_cannot_be_parsed_gets_no_prediction(task):
    values = np.array(list(POTENCY.values()))
    is_potent = values > np.median(values)
    labels = {"regression": values, "classification": is_potent.astype(int)}
    labels["multilabel"] = np.c_[is_potent, ~is_potent]
    model = gbald.fit(pd.DataFrame({"smiles": SMILES}), labels=labels[task], task=task)

    def predictions(smiles):
        frame = pd.DataFrame({"smiles": smiles})
        if task == "regression":
            return np.column_stack(model.predict(frame, return_std=True))
        return np.column_stack([model.predict(frame), model.predict_proba(frame)])

    with pytest.warns(UserWarning, match="'C1C' at row 0"):
        found = predictions(["C1C", SMILES[0], None, SMILES[1]])
    assert pd.isna(found[[0, 2]]).all()
    np.testing.assert_allclose(found[[1, 3]].astype(float), predictions(SMILES[:2]), rtol=1e-5)


@pytest.mark.parametrize("metric", ["tanimoto", "hamming", "manhattan"])
def test_a_table_of_counts_stays_as_it_is(metric):
    counts = np.c_[np.random.default_rng(0).poisson(1, (60, 6)), np.ones(60, int)]
    columns = {"id": SMILES, **{f"bit{i}": column for i, column in enumerate(counts.T)}}
    pool = read_pool(table(**columns), metric=metric)
    assert (pool.X.dtype, pool.X.tolist()) == (np.uint8, counts.tolist())
    picks = gbald.select(pd.DataFrame(columns), 5, metric=metric)
    assert list(picks) == list(gbald.select(pool.X, 5, metric=metric))
    assert read_pool("pool.csv", metric=metric, standardize=True).X.min() < 0


def test_true_and_false_are_one_bit_under_tanimoto():
    bits = np.random.default_rng(0).random((60, 5)) < 0.3
    path = table(**{f"bit{i}": column for i, column in enumerate(bits.T)})
    np.testing.assert_array_equal(read_pool(path, metric="tanimoto").X, bits)


def test_measurements_are_still_standardised_under_manhattan():
    pool = read_pool(table(age=[20, 30, 30] * 20, mass=POTENCY.values()), metric="manhattan")
    np.testing.assert_allclose(pool.X.std(axis=0), 1)
