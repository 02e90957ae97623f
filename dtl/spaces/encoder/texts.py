"""Texts to embeddings, by a network that each process loads once."""

import threading
from functools import lru_cache
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

from dtl.errors import InputError
from dtl.numerics.arrays import FloatArray, TextArray, unit_rows
from dtl.spaces.encoder.files import Encoder, folder_of
from dtl.spaces.encoder.passages import ENOUGH_TOKENS, passages

BATCH_TEXTS = 16  # the library sorts by length, so small batches waste little on padding
_LOADING = threading.Lock()


@lru_cache(maxsize=1)
def _network(folder: Path, encoder: Encoder) -> tuple[Any, int]:
    """Return the network, and the length of its embeddings."""
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    had_bars = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()  # each worker would draw one over the run's own
    try:
        network = SentenceTransformer(
            str(folder),
            device="cpu",
            trust_remote_code=False,
            local_files_only=True,
            model_kwargs={"use_safetensors": True, "weights_only": True, "dtype": "float32"},
        )
        network.float()  # a static model keeps the precision of its file
        if encoder.bounded and ENOUGH_TOKENS < (network.max_seq_length or 0) < inf:
            network.max_seq_length = ENOUGH_TOKENS  # attention's memory grows with its square
        # The first call also sets the tokenizer's padding, which threads must not do at once.
        return network, network.encode(["a"], show_progress_bar=False).shape[1]
    except Exception as error:  # each architecture and tokenizer fails in its own way
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"The encoder {encoder.name} cannot be loaded ({cause}). Choose one that is whole, "
            "and that needs no code of its own."
        ) from error
    finally:
        if had_bars:
            logging.enable_progress_bar()


def _mean_of_passages(network: Any, encoder: Encoder, texts: TextArray) -> FloatArray:
    if (prompt := encoder.prompt) is None:
        prompt = network.prompts.get(network.default_prompt_name) or ""
    cut = [passages(network, text, prompt if encoder.bounded else "") for text in texts]
    every = [passage for own in cut for passage in own]
    embeddings = network.encode(
        [passage.text for passage in every],
        prompt=encoder.prompt,
        batch_size=1 if ENOUGH_TOKENS < (network.max_seq_length or 0) < inf else BATCH_TEXTS,
        normalize_embeddings=True,
        show_progress_bar=False,
    )
    weighted = embeddings * np.array([[passage.weight] for passage in every])
    firsts = np.cumsum([0, *map(len, cut[:-1])])
    return unit_rows(np.add.reduceat(weighted, firsts))


def embed_texts(encoder: Encoder, texts: TextArray) -> FloatArray:
    """Return float32 rows of unit length, and zeros for an empty text. It uses one core."""
    with _LOADING:
        network, width = _network(folder_of(encoder), encoder)
    import torch

    distinct, places = np.unique(texts, return_inverse=True)
    written = np.array([bool(text.strip()) for text in distinct], bool)
    embeddings, threads = np.zeros((len(distinct), width), np.float32), torch.get_num_threads()
    if written.any():
        torch.set_num_threads(1)
        try:
            embeddings[written] = _mean_of_passages(network, encoder, distinct[written])
        finally:
            torch.set_num_threads(threads)
    return embeddings[places]
