"""Autoencoders and variational autoencoders, as pure functions."""
