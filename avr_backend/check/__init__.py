"""Checks linked AVR code. Of the emitter it shares only the table of instructions.

`decoding` and `flow` turn bytes into blocks and edges, and serve by themselves. `program` does so
for a whole image, and `checker` holds that to its grants.
"""
