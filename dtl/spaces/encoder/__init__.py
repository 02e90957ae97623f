"""A pretrained text encoder. Only `texts` imports torch, and only once a text is embedded."""
