"""What held-out evidence says of a transfer."""
