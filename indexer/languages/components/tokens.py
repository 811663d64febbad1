from ..typescript.tokens import TOKENS

__all__ = ["TOKENS"]
