"""Worst-case cycles, from the final machine code and from what the verifier has checked.

`flow` cuts the code into blocks, and `paths` finds the longest path through them, given the count
of each loop. `routines` does that for an extension, and `kernel` for the services that it calls.
`commands` adds what depends on the rest of the card.
"""
