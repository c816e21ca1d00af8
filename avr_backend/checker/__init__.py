"""Proves that relocatable AVR code is safe wherever it is placed. Trusted."""
