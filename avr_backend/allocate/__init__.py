"""Decides which operations are needed, and where each value lives."""
