"""`python -m experiments` is the `latent` command."""

from .cli import main

main()
