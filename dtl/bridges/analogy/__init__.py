"""Wang and Yang: transfer with no pairs, through a match of the two domains' features."""
