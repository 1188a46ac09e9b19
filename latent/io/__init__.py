"""Readers, writers and named data sets."""
