"""The package's version, apart so that every layer can import it."""

__version__ = "0.1.0"
