"""The code generator: it binds a verified module, and says why the result is safe. Untrusted."""
