"""Plans each load, upgrade and deletion on the host, and has the card make it as one change.

`loader` has the three. `arrangement` gives every extension its place, with `residents` and
`packing` for the statics. `dependants` says whether an upgrade may be, `succession` what it keeps,
and `rights` what it takes back. `patching` rewrites code and `sweep` the slots of `holdings`, each
in a `draft` of the card's memory. `change` takes the result to the card.
"""
