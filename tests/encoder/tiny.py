"""An untrained sentence-transformers model, small enough to build in every test run."""

import json
from string import ascii_lowercase

import numpy as np

WIDTH = 32


def build(folder, topics, most_tokens=64):
    """It has the layout of the models on the hub. `topics` maps words to what they are about."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    letters = [prefix + letter for prefix in ("", "##") for letter in ascii_lowercase]
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *topics]
    BertTokenizer(vocab={token: i for i, token in enumerate(tokens)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "max_position_embeddings": most_tokens,
    }
    config = BertConfig(vocab_size=len(tokens), num_hidden_layers=1, num_attention_heads=2, **sizes)
    network = BertModel(config)
    with torch.no_grad():
        network.embeddings.word_embeddings.weight.copy_(torch.tensor(_vectors(tokens, topics)))
    network.save_pretrained(folder)
    modules = [
        {"idx": i, "name": str(i), "path": path, "type": f"sentence_transformers.models.{kind}"}
        for i, (kind, path) in enumerate([("Transformer", ""), ("Pooling", "1_Pooling")])
    ]
    (folder / "modules.json").write_text(json.dumps(modules))
    (folder / "1_Pooling").mkdir()
    pooling = {"word_embedding_dimension": WIDTH, "pooling_mode_mean_tokens": True}
    (folder / "1_Pooling/config.json").write_text(json.dumps(pooling))


def _vectors(tokens, topics):
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(1 + max(topics.values()), WIDTH))
    vectors = rng.normal(size=(len(tokens), WIDTH))
    for i, token in enumerate(tokens):
        if token in topics:
            vectors[i] += centres[topics[token]]
    return vectors
