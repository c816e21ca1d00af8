"""A card as the host sees it: a serial line, and the protocols on it."""
