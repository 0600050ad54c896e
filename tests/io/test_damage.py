"""A damaged file is read, or refused by name: no other exception, hang or huge allocation."""

import io
import json
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gbald._tasks import Rules
from gbald.io import read_pool
from gbald.io._embeddings.embedded import EmbeddedRows, sample_digest, write_rows
from gbald.io._labels import Target, read_answers
from gbald.io._pools import read_probs
from saved_tables import EFFORT, WAYS, clean, damaged, workbook

IDS = ["007", "008", "010", "011"]
TABLE = [
    ["id", "x", "city", "day", "text", "label"],
    *(
        [name, i / 4, ["Zürich", "Oslo"][i % 2], f"2024-01-1{i}", f'a "b", {i}', "cat" * (i % 2)]
        for i, name in enumerate(IDS)
    ),
]
VECTORS = [["id", "v"], *([name, [i, 0.5, 2, 3, 4]] for i, name in enumerate(IDS))]


def survives(path, read, times=40):
    read()
    refused = 0
    for _ in damaged(path, times):
        try:
            read()
        except (ValueError, OSError) as error:
            assert str(path.parent) in str(error)
            refused += 1
    assert refused


def read_whole(path, **options):
    pool = read_pool(path, **options)
    assert pool.X.shape[0] == len(pool.ids) == len(set(pool.ids))
    assert "".join([*pool.ids, *pool.labels]).encode()


@pytest.mark.parametrize(
    "way", ["crlf", "german excel", "utf-16", "gzip", "xlsx", "json lines", "json list", "parquet"]
)
def test_tables(tmp_path, way):
    path = WAYS[way](tmp_path, TABLE)
    survives(path, lambda: read_whole(path, label_column="label"))


@pytest.mark.parametrize("way", ["crlf", "json lines", "parquet"])
def test_columns_of_embeddings(tmp_path, way):
    path = WAYS[way](tmp_path, VECTORS)
    survives(path, lambda: read_whole(path))


def test_arrays(tmp_path):
    np.save(npy := tmp_path / "pool.npy", np.eye(4))
    np.savez_compressed(npz := tmp_path / "pool.npz", X=np.eye(4), id=IDS, label=[1, 2, 1, 2])
    survives(npz, lambda: read_whole(npz, label_column="label"), 150)
    survives(npy, lambda: read_whole(npy), 100)


def test_labels_and_probabilities(tmp_path):
    pool = WAYS["json lines"](tmp_path, TABLE)
    np.save(array := tmp_path / "labels.npy", ["cat", "", "dog", "cat"])
    survives(array, lambda: read_whole(pool, labels=array))
    sheet = clean(tmp_path, [["row", "id", "label"], *([*pair, "cat"] for pair in enumerate(IDS))])
    survives(sheet, lambda: read_whole(pool, labels=sheet))
    probs = clean(tmp_path, [["id", "a", "b"], *([name, 0.25, 0.75] for name in IDS)])
    survives(probs, lambda: read_probs(probs, IDS))


def annotated_task():
    result = {"from_name": "label", "type": "choices", "value": {"choices": ["cat"]}}
    return {"data": {"gbald_id": "008"}, "annotations": [{"completed_by": 1, "result": [result]}]}


def test_a_label_studio_export(tmp_path):
    pool = clean(tmp_path, TABLE)
    (export := tmp_path / "export.json").write_text(json.dumps([annotated_task()]))
    survives(export, lambda: read_whole(pool, labels=export), 100)


KEYS = "data task annotations result value choices text taxonomy from_name type completed_by id"
leaves = st.sampled_from([None, True, 1, 0.5, "", "008", "label", "choices", "\ud800"])
any_json = st.recursive(
    leaves,
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=2)
    ),
    max_leaves=4,
)


def places(value):
    """Yield every (container, key) below a JSON value."""
    if isinstance(value, (dict, list)):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@settings(max_examples=100 * EFFORT)
@given(st.data(), any_json)
def test_a_label_studio_export_with_any_value_in_any_place(data, stranger):
    export = [annotated_task(), {**annotated_task()["annotations"][0], "task": annotated_task()}]
    container, key = data.draw(st.sampled_from(list(places(export))))
    container[key] = stranger
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "export.json").write_text(json.dumps(export))
        try:
            answers = read_answers(path, Target(IDS), Rules())
        except ValueError as error:
            assert folder in str(error)
        else:
            assert all(vote.label is None or vote.label.encode() for vote in answers.votes)


def test_the_files_of_embed(tmp_path):
    np.save(array := tmp_path / "pool.npy", vectors := np.eye(4, dtype=np.float32))
    keys = [f"{i:032x}" for i in range(4)]
    rows = EmbeddedRows({}, {"id": IDS}, keys, "id", "id", digest=sample_digest(vectors))
    write_rows(path := tmp_path / "pool.rows.jsonl", rows)
    survives(path, lambda: read_whole(array), 100)
    pytest.importorskip("torch")
    from gbald.deep._embed.cache import VectorCache

    (cache := VectorCache(array, {"model": "m"}, None)).add(keys, vectors)
    survives(cache.path, lambda: VectorCache(array, {"model": "m"}, None), 100)


def edit_member(path, member, old, new):
    with (
        zipfile.ZipFile(io.BytesIO(path.read_bytes())) as source,
        zipfile.ZipFile(path, "w") as out,
    ):
        assert old in source.read(member)
        for name in source.namelist():
            out.writestr(name, source.read(name).replace(old, new if name == member else old))


def test_counts_in_headers_are_not_believed(tmp_path):
    np.savez(path := tmp_path / "pool.npz", X=np.eye(4))
    edit_member(path, "X.npy", b"(4, 4), }" + b" " * 12, b"(4000000000000, 4), }")
    with pytest.raises(ValueError, match=r"pool\.npz is cut short"):
        read_pool(path)
    path = workbook()(tmp_path, TABLE)
    edit_member(path, "xl/worksheets/sheet2.xml", b'<row r="5"', b'<row r="99999999999"')
    with pytest.raises(ValueError, match=r"table\.xlsx .* row beyond the last"):
        read_pool(path)


def test_a_stray_cell_in_the_far_corner_of_a_sheet(tmp_path):
    path = workbook()(tmp_path, TABLE)
    stray = b'<row r="200000"><c r="XFD200000" t="inlineStr"><is><t>x</t></is></c></row>'
    edit_member(path, "xl/worksheets/sheet2.xml", b"</sheetData>", stray + b"</sheetData>")
    with pytest.raises(ValueError, match="row 200000, column 'id': the id is empty"):
        read_pool(path, id_column="id")


@pytest.mark.parametrize("depth", [200, 900, 100_000])
def test_deep_nesting(tmp_path, depth):
    (path := tmp_path / "pool.jsonl").write_text('{"a":' * depth + "1" + "}" * depth)
    with pytest.raises(ValueError, match="line 1: nested too deeply"):
        read_pool(path)
