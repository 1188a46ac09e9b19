"""Presets: for each experiment, the fields that differ from its defaults."""
