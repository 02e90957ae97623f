"""Which of an encoder's files are read, and the refusal of those that would bring code along.

`trust_remote_code=False` is not enough alone. A configuration can also name a compiled kernel or a
base model on the hub, and weights can be a pickle.
"""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from dtl.errors import InputError

DATA_SUFFIXES = (".safetensors", ".json", ".txt", ".model", ".codes", ".jinja")
MODULES = ("Transformer", "StaticEmbedding", "Pooling", "Dense", "LayerNorm", "Normalize")
_LIBRARY_CLASS = re.compile(rf"sentence_transformers(\.\w+)*\.({'|'.join(MODULES)})")
_ALWAYS_LOADED = re.compile(
    r"model.*\.safetensors(\.index\.json)?|(modules|config|config_sentence_transformers"
    r"|sentence_.*_config|tokenizer|tokenizer_config|special_tokens_map|added_tokens)\.json"
)
_VOCABULARY = re.compile(r"vocab\..*|merges\.txt|.*\.(model|codes)")  # unless in tokenizer.json
# Options that fetch kernels, or that read a model from outside the files that are digested.
_FETCHING = {
    *("use_kernels", "kernel_config", "allow_all_kernels", "quantization_config"),
    *("gguf_file", "transformers_weights", "base_model_name_or_path", "tokenizer_name_or_path"),
}


def _refusal(name: str, fault: str) -> InputError:
    return InputError(
        f"The encoder {name} {fault}. dtl runs no code from a model's repository, and reads only "
        "its own settings and safetensors weights. Choose another encoder."
    )


def _options(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield key, inner
            yield from _options(inner)


def _module_folders(folder: Path, name: str) -> set[Path]:
    folders = {folder}
    for module in json.loads((folder / "modules.json").read_bytes()):
        if not _LIBRARY_CLASS.fullmatch(module["type"]):
            raise _refusal(name, f"names the class {module['type']} in modules.json")
        if Path(module["path"]).is_absolute() or ".." in Path(module["path"]).parts:
            raise _refusal(name, f"names {module['path']}, outside its folder, in modules.json")
        folders.add(folder / module["path"])
    return folders


def _check_options(file: Path, name: str) -> None:
    for key, value in _options(json.loads(file.read_bytes())):
        names_a_kernel = "implementation" in key and "/" in json.dumps(value)
        if names_a_kernel or (key in _FETCHING and value):
            raise _refusal(name, f"sets `{key}` in {file.name}")


def vetted_files(folder: Path, name: str) -> list[Path]:
    """Return the files that decide what the encoder computes, or refuse it."""
    try:
        folders = _module_folders(folder, name)
        files = sorted(
            file
            for each in folders
            for file in each.glob("[!.]*")
            if file.suffix in DATA_SUFFIXES and file.is_file()
        )
        for file in files:
            if file.name.endswith("config.json"):
                _check_options(file, name)
    except (OSError, ValueError, KeyError, TypeError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(
            f"The encoder {name} is not a whole sentence-transformers model ({error}). Give the "
            "folder that holds its modules.json, or its name on the hub."
        ) from error
    safe = {file.parent for file in files if file.suffix == ".safetensors"}
    if not safe or any(any(each.glob("pytorch_model*.bin")) for each in folders - safe):
        raise _refusal(name, "has weights that are missing or only pickled")
    return files


def loaded_files(files: Sequence[Path]) -> list[Path]:
    """Return those that the library reads, which are all that it keeps in its cache."""
    fast = {file.parent for file in files if file.name == "tokenizer.json"}
    return [
        file
        for file in files
        if _ALWAYS_LOADED.fullmatch(file.name)
        or (file.parent not in fast and _VOCABULARY.fullmatch(file.name))
    ]
