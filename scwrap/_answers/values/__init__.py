"""Which answers are equal."""
