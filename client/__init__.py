"""The Python SDK. It loads only small modules of the standard library, since every command starts with it."""

from .methods import Client

__all__ = ["Client"]
