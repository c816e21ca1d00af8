"""Loads, replaces and deletes extensions, each as one change of a card. Trusted.

`loader` has those, from top to bottom. `directory` reads what a card holds, and `placing` checks
where a planner wants things to lie, with the `residents` of each application, and patches code to
match. `upgrade` says whether one may be and what it keeps, and `rights` what it takes back. `sweep`
rewrites the slots in the card's `regions`, in a `draft` of its memory. `change` takes the result to
the card, over the `channel`.
"""
