"""The learners' mathematics: arrays in, arrays out."""
