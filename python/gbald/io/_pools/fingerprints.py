"""All that is asked of RDKit: the fingerprint of a SMILES, and its picture.

A fingerprint counts the molecule's substructures (Morgan's, up to two bonds from an atom), hashed
into 2,048 columns. A SMILES that cannot be parsed gets a row of zeros, which no molecule has.

Parsing takes minutes for a million molecules, so a campaign keeps a cache. That is an Arrow file
with each distinct SMILES, and the columns and counts that are not zero. Deleting it loses nothing.
"""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gbald._extras import require
from gbald._files import replacing
from gbald._progress import progress_bar
from gbald.kernels import thread_count

RADIUS, WIDTH = 2, 2048
_CACHE_VERSION = 1
_FIELDS = pa.schema(
    {"smiles": pa.large_string(), "columns": pa.list_(pa.uint16()), "counts": pa.list_(pa.uint8())}
)
#: How many molecules are parsed in one task, and from how many on the tasks go to other processes.
_TASK_SIZE, _MANY_MOLECULES = 2000, 20_000
_BLOCK_ROWS = 16_384


def fingerprints(smiles: pa.Array, cache: Path | None = None) -> NDArray[np.uint8]:
    """Return a row for each SMILES. Only those that ``cache`` lacks are parsed."""
    rdkit = require("rdkit", "chem")
    made_by = f"gbald fingerprints {_CACHE_VERSION}, RDKit {rdkit.__version__}"
    schema = _FIELDS.with_metadata({"made by": made_by})
    known = _read_cache(cache, schema)
    places = pc.index_in(smiles, known["smiles"])
    if places.null_count:
        new = _parse_all(smiles.filter(places.is_null()).unique())
        known = pa.concat_tables([known, pa.Table.from_batches(new, _FIELDS)])
        places = pc.index_in(smiles, known["smiles"])
        if cache:
            _write_cache(cache, known, schema)
    return _as_matrix(known.drop_columns("smiles").combine_chunks(), places)


def draw_molecule(smiles: str, width: int) -> Any:
    """Return the molecule as a Pillow image."""
    molecule = _parse(smiles)
    if molecule is None:
        raise ValueError("the SMILES cannot be parsed, so there is no picture.")
    return require("rdkit.Chem.Draw", "chem").MolToImage(molecule, (width, 2 * width // 3))


def canonical_smiles(smiles: str) -> str:
    """Return the one spelling that RDKit gives a molecule, or the text if it cannot be parsed."""
    molecule = _parse(smiles)
    return smiles if molecule is None else str(require("rdkit.Chem", "chem").MolToSmiles(molecule))


def _parse(smiles: str) -> Any:
    """Return RDKit's molecule, or None. RDKit alone would drop what follows an odd character."""
    if not (smiles and smiles.isascii() and smiles.isprintable()):
        return None
    chem = require("rdkit.Chem", "chem")
    settings = chem.SmilesParserParams()
    settings.parseName = False  # Otherwise "CC O" is ethane with the name "O".
    with chem.rdBase.BlockLogs():
        return chem.MolFromSmiles(smiles, settings)


def _parse_all(smiles: pa.Array) -> list[pa.RecordBatch]:
    """Return the fingerprints in the form of the cache. RDKit needs processes to use more cores."""
    from joblib import Parallel, delayed

    is_large = len(smiles) >= _MANY_MOLECULES
    parts = (smiles[start : start + _TASK_SIZE] for start in range(0, len(smiles), _TASK_SIZE))
    workers = Parallel(thread_count(None) if is_large else 1, return_as="generator")
    batches = []
    with progress_bar("Reading molecules", len(smiles), is_large) as show:
        for batch in workers(delayed(_parse_some)(part.to_pylist()) for part in parts):
            batches.append(batch)
            show(len(batches) * _TASK_SIZE)
    return batches


def _parse_some(smiles: Sequence[str]) -> pa.RecordBatch:
    generators = require("rdkit.Chem.rdFingerprintGenerator", "chem")
    morgan = generators.GetMorganGenerator(radius=RADIUS, fpSize=WIDTH)
    columns, counts = [], []
    for molecule in map(_parse, smiles):
        found = morgan.GetCountFingerprint(molecule).GetNonzeroElements() if molecule else {}
        columns.append(list(found))
        counts.append([min(times, 255) for times in found.values()])
    return pa.record_batch([smiles, columns, counts], schema=_FIELDS)


def _as_matrix(known: pa.Table, places: pa.Array) -> NDArray[np.uint8]:
    matrix = np.zeros((len(places), WIDTH), np.uint8)
    for start in range(0, len(places), _BLOCK_ROWS):
        block = known.take(places[start : start + _BLOCK_ROWS])
        rows = start + np.asarray(pc.list_parent_indices(block["columns"]))
        columns, counts = (np.asarray(pc.list_flatten(lists)) for lists in block.columns)
        matrix[rows, columns] = counts
    return matrix


def _read_cache(path: Path | None, schema: pa.Schema) -> pa.Table:
    """Return what the cache holds. One that is damaged, or of other versions, counts as empty."""
    if path:
        with contextlib.suppress(OSError, pa.ArrowException), path.open("rb") as file:
            table = pa.ipc.open_file(file).read_all()
            table.validate(full=True)
            if table.schema.equals(schema, check_metadata=True):
                return table
    return schema.empty_table()


def _write_cache(path: Path, table: pa.Table, schema: pa.Schema) -> None:
    """Write the cache if that is possible. A campaign's folder may be read-only."""
    packed = pa.ipc.IpcWriteOptions(compression="zstd")
    with (
        contextlib.suppress(OSError),
        replacing(path) as temporary,
        pa.ipc.new_file(str(temporary), schema, options=packed) as writer,
    ):
        writer.write_table(table)
