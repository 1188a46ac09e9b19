"""Principal component analysis, as a linear autoencoder."""

from .model import Params, Spectrum, decode, encode, errors, fit

__all__ = ["Params", "Spectrum", "decode", "encode", "errors", "fit"]
