"""Chooses instructions for operations on words of any width."""
