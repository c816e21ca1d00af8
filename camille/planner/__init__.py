"""The untrusted half of a load: what the loader is handed, and whose results it checks.

`tools` joins the generator, the security policy and the searches for room: `spaces` in the flash
and the EEPROM, `statics` and `packing` in RAM. `linking` makes images without loading them.
"""
