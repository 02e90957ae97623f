"""Across two embeddings of like things, which differ by little more than a rotation."""
