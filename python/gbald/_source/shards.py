"""The files of a Parquet folder as one Arrow data set."""

import contextlib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from gbald._source.folders import ShardList, list_shards, naming_damage


def open_shards(path: Path, shards: ShardList | None = None, numbers: Collection[str] = ()) -> Any:
    """A Parquet file or folder as a ``pyarrow.dataset.Dataset``, with its rows in the pool's order.

    Its schema has the columns of every shard, and those that Hive partitions put in folder names.
    Partition values stay text, so that 007 keeps its zeros, unless they are wanted as ``numbers``.
    """
    import pyarrow as pa
    import pyarrow.dataset as ds
    from pyarrow.fs import LocalFileSystem

    path = path.absolute()
    shards = shards or list_shards(path)
    folder = path if path.is_dir() else path.parent
    files = [(folder / name).as_posix() for name in shards.names]

    def factory(partitioning: Any) -> Any:
        options = ds.FileSystemFactoryOptions(folder.as_posix(), partitioning)
        return ds.FileSystemDatasetFactory(
            LocalFileSystem(), files, ds.ParquetFileFormat(), options
        )

    schema = _joint_schema(files)
    with naming_damage(path):
        partitions = []
        for key in factory(ds.HivePartitioning.discover()).inspect_schemas()[-1]:
            if key.name in schema.names:
                partitions.append(schema.field(key.name))
            else:
                partitions.append(key if key.name in numbers else key.with_type(pa.string()))
        fields = [*schema, *(key for key in partitions if key.name not in schema.names)]
        if shards.columns is not None:
            fields = [field for field in fields if field.name in shards.columns]
        partitioning = ds.HivePartitioning(pa.schema(partitions))
        return factory(partitioning).finish(pa.schema(fields, schema.metadata))


def _joint_schema(files: list[str]) -> Any:
    """Return a schema with the columns of all the files."""
    import pyarrow as pa
    import pyarrow.dataset as ds

    schemas = []
    for file in files:
        with naming_damage(file):
            schemas.append(ds.dataset(file, format="parquet").schema)
    joint = schemas[0]
    for other in schemas[1:]:
        # A column that the shards disagree on is an error only for whoever reads it.
        with contextlib.suppress(pa.ArrowException):
            joint = pa.unify_schemas([joint, other], promote_options="permissive")
    return joint
