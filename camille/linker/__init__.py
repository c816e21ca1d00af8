"""Gives a verified module its rights, its data, its addresses and its record. Trusted.

`links` resolves a module against the `registry` of a card, with the `routes` of its calls and the
`storage` of its objects. `checked` is the gate for the code that is then generated, and sums its
`stack`. `linker` makes the pages that a card holds, which end with the `record`.
"""
