"""The `latent` command: one module an experiment or tool."""
