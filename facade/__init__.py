"""FAÇADE: a typed language of five instructions, whose modules carry their own proof."""
