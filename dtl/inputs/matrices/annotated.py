"""What AnnData holds beside its matrix, and a copy of it with more columns in `obs`."""

import os
import shutil
import tempfile
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dtl.errors import InputError
from dtl.inputs.columns.cells import is_list
from dtl.inputs.columns.names import Header, fold, listing
from dtl.inputs.files import File, find_files

RAW = "raw/X"  # which has a `var` of its own


def library(file: File) -> Any:
    """Return the module `anndata.io`, or raise an error that says how to install it."""
    try:
        import anndata.io
    except ImportError:
        raise InputError(
            f"{file.name} is AnnData, which needs an extra: "
            "pip install 'dask-transfer-learning[anndata]'"
        ) from None
    return anndata.io


def find_matrix(root: Any, layer: str | None, file: File) -> str:
    """Return the key of `X`, or of the layer or `obsm` entry that the `layer` setting names."""
    if "obs" not in root:
        raise InputError(f"{file.name} is not AnnData: it has no `obs`. Convert it with anndata.")
    if "encoding-type" not in root["obs"].attrs:
        raise InputError(f"{file.name} is older than anndata 0.7. Read it, and save it again.")
    keys = [key for key in ("X", RAW) if key in root]
    for group in ("layers", "obsm"):
        keys += [f"{group}/{name}" for name in root.get(group, ())]
    keys = [key for key in keys if root[key].attrs.get("encoding-type") != "dataframe"]
    wanted = RAW if layer == "raw" and "layers/raw" not in keys else layer or "X"
    found = [wanted] if wanted in keys else [key for key in keys if key.endswith(f"/{wanted}")]
    found = [] if wanted == "X" and found == [RAW] else found
    if len(found) != 1:
        raise InputError(
            f"{file.name} has {'more than one' if found else 'no'} matrix {layer or 'X'!r}. "
            f"The `layer` setting can name {listing(keys, 20) or 'nothing in it'}."
        )
    return found[0]


def feature_names(
    root: Any, key: str, var_column: str | None, file: File
) -> tuple[list[str], dict[str, list[str]]]:
    """Return the names of a matrix's columns, and the other columns of names that `var` has."""
    var = library(file).read_elem(root["raw/var" if key == RAW else "var"])
    texts = (name for name, dtype in var.dtypes.items() if dtype.kind == "O")
    others = {str(name): _names_in(var[name]) for name in texts}
    if var_column is None:
        return var.index.astype(str).tolist(), others
    header = Header(others, f"The `var` of {file.name}")
    return others[header.require(var_column, "which `var_column` names")], {}


def _names_in(column: pd.Series) -> list[str]:
    """Return a column of `var` as text. A feature that it does not name keeps its index's name."""
    return [str(index if pd.isna(name) else name) for index, name in column.items()]


def read_annotations(root: Any, file: File, wanted: set[str]) -> dict[str, pa.Array]:
    """Return the columns of `obs`, with its index as `id`."""
    obs = library(file).read_elem(root["obs"])
    # The columns that are not read keep their names, for the hint after a misspelt one.
    columns = {
        name: pa.array(values) if fold(name) in wanted else pa.nulls(len(obs))
        for name, values in obs.items()
    }
    if "id" not in map(fold, columns):
        columns["id"] = pa.array(obs.index)
    return columns


def single_h5ad(path: str) -> File:
    """Return the file that `write_with_obs` would copy, so that another is refused before work."""
    first, *others = find_files(path)
    if others or first.format != "h5ad":
        raise InputError(
            f"An .h5ad output is a copy of the input, and {path} is not one .h5ad file. "
            "Give --out a name that ends in .parquet or .csv."
        )
    return first


def write_with_obs(path: str, out: IO[bytes], columns: pa.Table) -> list[str]:
    """Write a copy of an .h5ad file, with these columns of its rows, in order, added to `obs`.

    Return their names there. One that `obs` has already, such as `label`, gets `predicted_` before
    it, so that nothing of the input is lost.
    """
    file = single_h5ad(path)
    anndata_io = library(file)
    import h5py

    # HDF5 edits a file in place, which a remote `out` does not allow.
    with tempfile.TemporaryDirectory() as folder:
        copy_path = os.path.join(folder, "copy.h5ad")
        with file.local() as original:
            shutil.copyfile(original, copy_path)
        with h5py.File(copy_path, "r+") as root:
            obs = anndata_io.read_elem(root["obs"])
            if len(obs) != len(columns):
                raise InputError(f"{path} has {len(obs):,} rows, and {len(columns):,} predictions.")
            names, taken = [], {fold(str(name)) for name in (*obs.columns, obs.index.name)}
            for name, cells in zip(columns.column_names, columns.columns, strict=True):
                name = name.replace("/", "_")  # HDF5 would take it for a folder
                while fold(name) in taken:
                    name = f"predicted_{name}"
                taken.add(fold(name))
                names.append(name)
                anndata_io.write_elem(root["obs"], name, _storable(cells))
            # The other columns stay as they are: anndata will not write all that it can read.
            root["obs"].attrs["column-order"] = [*obs.columns, *names]
        with open(copy_path, "rb") as copy:
            shutil.copyfileobj(copy, out)
    return names


def _storable(cells: pa.ChunkedArray) -> Any:
    """Return a column as `obs` should hold it: lists joined by `|`, and text as categories.

    `obs` cannot hold lists, and plotting tools expect categories.
    """
    if is_list(cells.type):
        cells = pc.binary_join(cells.cast(pa.list_(pa.string())), "|")
    if pa.types.is_null(cells.type):
        cells = cells.cast(pa.float32())
    values = cells.to_pandas()
    if values.dtype.kind in "biuf":
        return values.to_numpy()
    codes, words = pd.factorize(values, sort=True)
    return pd.Categorical.from_codes(codes, words.astype(object))  # not pandas' nullable strings
