"""A map from one embedding model's vectors to another's, found with few pairs or none."""
