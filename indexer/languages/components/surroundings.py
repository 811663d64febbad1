from ..typescript.surroundings import READER

__all__ = ["READER"]
