"""From byte-wide operations on virtual registers to AVR machine code.

`select` builds a routine, `allocate` gives its registers places, and `emit` makes the bytes.
`pipeline` runs them in order.
"""
