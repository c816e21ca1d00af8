"""What the `bind` of a component is given. Untrusted."""
