"""Times latent beside its peers."""
