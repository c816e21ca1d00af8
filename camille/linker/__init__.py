"""Gives checked code its data, its addresses and its record on one card. Trusted."""
