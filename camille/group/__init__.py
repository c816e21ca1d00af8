"""Emulated cards that run `cobfit`, on a network that nobody trusts.

Nothing here decides anything for a card: it carries frames, gives ticks, plays traitors and checks.
"""
