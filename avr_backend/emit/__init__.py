"""Turns allocated routines into real instructions, and those into bytes."""
