"""The ways across from the source to the target."""
