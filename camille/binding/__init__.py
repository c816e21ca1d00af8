"""The trusted way from a verified module to the bytes that a card stores."""
