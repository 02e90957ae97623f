"""An encoder's identity, and its files: in a folder, or in the hub client's cache."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

from dtl.errors import InputError
from dtl.spaces.encoder.vetting import DATA_SUFFIXES, loaded_files, vetted_files


@dataclass(frozen=True)
class Encoder:
    """What a model records of its encoder. It is small, so tasks carry it."""

    name: str  # on the hub, or an absolute folder
    digest: str
    revision: str | None = None  # the hub's commit, which outlasts later changes there
    prompt: str | None = None  # None leaves it to the encoder's own settings
    bounded: bool = True  # whether passages are at most 512 tokens, and leave room for the prompt

    @property
    def fingerprint(self) -> str:
        """Embeddings stay valid when the files move."""
        return repr((self.digest, self.prompt, self.bounded))


@cache
def _downloaded(name: str, revision: str | None, complete: bool = False) -> Path:
    from huggingface_hub import snapshot_download

    fetch = partial(
        snapshot_download,
        name if "/" in name else f"sentence-transformers/{name}",
        revision=revision,
        allow_patterns=[f"*{suffix}" for suffix in DATA_SUFFIXES],
        ignore_patterns=["onnx/*", "openvino/*"],
    )
    if (
        revision and not complete
    ):  # a commit never changes, so the hub need not be asked about a cached one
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


def _digest(files: Iterable[Path], folder: Path) -> str:
    """Return one SHA-256 digest of the files' contents and relative paths.

    The tokenizer and the pooling change an embedding as the weights do, so their files count too.
    """
    whole = hashlib.sha256()
    for file in files:
        status = file.stat()
        own = _file_digest(file, (status.st_size, status.st_ctime_ns))
        whole.update(f"{own}  {file.relative_to(folder).as_posix()}\n".encode())
    return whole.hexdigest()


def _digests(folder: Path, name: str) -> tuple[str, str]:
    """Return the digest of the files that are loaded, and that of all, as model format 2 has it."""
    files = vetted_files(folder, name)
    return _digest(loaded_files(files), folder), _digest(files, folder)


def find_encoder(name: str) -> Encoder:
    """Identify the encoder in an absolute folder, or on the hub, which may download it."""
    folder = _folder(name, None)
    return Encoder(name, _digests(folder, name)[0], None if os.path.isabs(name) else folder.name)


def folder_of(encoder: Encoder) -> Path:
    """Return where this machine has the encoder's very files."""
    folder = _folder(encoder.name, encoder.revision)
    if encoder.revision:  # another program may have cached only some of the files
        with suppress(InputError):
            if encoder.digest in _digests(folder, encoder.name):
                return folder
        folder = _downloaded(encoder.name, encoder.revision, complete=True)
    if encoder.digest not in (found := _digests(folder, encoder.name)):
        raise InputError(
            f"The encoder {encoder.name} has other weights or settings than those that were "
            f"fitted with: its digest is {found[0][:12]}, not {encoder.digest[:12]}. Give the "
            "original with --encoder, or run the job again."
        )
    return folder


def weight_bytes(encoder: Encoder) -> int:
    files = vetted_files(folder_of(encoder), encoder.name)
    return sum(file.stat().st_size for file in files if file.suffix == ".safetensors")
