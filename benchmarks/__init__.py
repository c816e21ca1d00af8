"""Scripts that measure time, and that record figures. Run them with `python -m`."""
