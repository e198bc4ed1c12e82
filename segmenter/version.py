"""The release number. Compiled tables in the cache are tied to it."""

__version__ = "0.3.0"
