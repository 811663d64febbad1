from ..typescript.resolve import PARTS

__all__ = ["PARTS"]
