"""A long text, cut into passages that the network can each read whole."""

from math import ceil
from typing import Any, NamedTuple

ENOUGH_TOKENS = 512  # reading on from here costs time, and hardly moves the mean of the passages


class Passage(NamedTuple):
    text: str
    weight: int  # in tokens, where a text has several passages


def passages(network: Any, text: str, prompt: str = "") -> list[Passage]:
    """Return the text's first passages, as many as hold `ENOUGH_TOKENS`."""
    # Threads share the tokenizer. A call to it sets its options, but one to its backend does not.
    backend = getattr(network.tokenizer, "backend_tokenizer", None)
    if backend is None or (limit := network.max_seq_length) >= ENOUGH_TOKENS:
        return [Passage(text, 1)]
    # The backend stops at the limit, so a token must be spare to show where the rest starts.
    room = limit - max(backend.num_special_tokens_to_add(False), 1)
    room = max(room - sum(backend.encode(prompt, add_special_tokens=False).attention_mask), 1)
    found: list[Passage] = []
    for _ in range(ceil(ENOUGH_TOKENS / limit)):
        spans = backend.encode(text, add_special_tokens=False).offsets
        if len(spans) <= room:
            return [*found, Passage(text, max(len(spans), 1))]
        end = spans[room][0]
        found.append(Passage(text[:end], room))
        text = text[end:]
    return found
