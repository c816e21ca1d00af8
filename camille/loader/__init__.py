"""Loads, replaces and deletes extensions, each as one change of a card. Trusted.

`loader` has those, from top to bottom. `directory` reads what a card holds, and `placing` checks
where a planner wants things to lie. `upgrade` says whether one may be and what it keeps. `sweep`
rewrites stored pointers. `change` takes the result to the card, over the `channel`. `chips` copies
a whole card.
"""
