"""An encoder's identity, and its files: in a folder, or in the hub client's cache."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

from dtl.errors import InputError
from dtl.spaces.encoder.vetting import DATA_SUFFIXES, vetted_files


@dataclass(frozen=True)
class Encoder:
    """What a model records of its encoder. It is small, so tasks carry it."""

    name: str  # on the hub, or an absolute folder
    digest: str
    revision: str | None = None  # the hub's commit, which outlasts later changes there

    @property
    def fingerprint(self) -> str:
        """Embeddings stay valid when the files move."""
        return self.digest


@cache
def _downloaded(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download

    fetch = partial(
        snapshot_download,
        name if "/" in name else f"sentence-transformers/{name}",
        revision=revision,
        allow_patterns=[f"*{suffix}" for suffix in DATA_SUFFIXES],
        ignore_patterns=["onnx/*", "openvino/*"],
    )
    if revision:  # a commit never changes, so the hub need not be asked about a cached one
        with suppress(FileNotFoundError):
            return Path(fetch(local_files_only=True))
    try:
        folder = fetch()
    except Exception as error:  # the hub's client and its HTTP library each have their own
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"The encoder {name} is not a folder, and the hub did not give it ({cause}). Check "
            "the name and the connection, or give a folder with --encoder."
        ) from error
    return Path(folder)


def _folder(name: str, revision: str | None) -> Path:
    if find_spec("sentence_transformers") is None:
        raise InputError(
            "An encoder needs the extra `encoders`, here and on every worker. Install it with: "
            "pip install 'dask-transfer-learning[encoders]'"
        )
    if not os.path.isabs(name):
        return _downloaded(name, revision)
    if not os.path.isdir(name):
        raise InputError(
            f"The encoder's folder {name} is not found. Say where it is with --encoder. On a "
            "cluster, every worker needs it under that path."
        )
    return Path(name)


@cache
def _file_digest(file: Path, stamp: tuple[int, int]) -> str:
    """The stamp only keys the cache."""
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _digest(folder: Path, name: str) -> str:
    """The tokenizer and the pooling change an embedding as the weights do, so they count too."""
    whole = hashlib.sha256()
    for file in vetted_files(folder, name):
        status = file.stat()
        own = _file_digest(file, (status.st_size, status.st_ctime_ns))
        whole.update(f"{own}  {file.relative_to(folder).as_posix()}\n".encode())
    return whole.hexdigest()


def find_encoder(name: str) -> Encoder:
    """Identify the encoder in an absolute folder, or on the hub, which may download it."""
    folder = _folder(name, None)
    return Encoder(name, _digest(folder, name), None if os.path.isabs(name) else folder.name)


def folder_of(encoder: Encoder) -> Path:
    """Return where this machine has the encoder's very files."""
    folder = _folder(encoder.name, encoder.revision)
    if (found := _digest(folder, encoder.name)) != encoder.digest:
        raise InputError(
            f"The encoder {encoder.name} has other weights or settings than those that were "
            f"fitted with: its digest is {found[:12]}, not {encoder.digest[:12]}. Give the "
            "original with --encoder, or run the job again."
        )
    return folder


def weight_bytes(encoder: Encoder) -> int:
    files = vetted_files(folder_of(encoder), encoder.name)
    return sum(file.stat().st_size for file in files if file.suffix == ".safetensors")
