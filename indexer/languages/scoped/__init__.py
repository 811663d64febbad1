"""The extractor and the resolver parts that the languages with scoped calls share.

These languages follow scopes, imports, and receivers whose type is written or constructed. They drop type arguments
and do not type the parameters of lambdas, so their answers are a lower bound.
"""

from functools import partial

from ..spec import Language

scoped_language = partial(Language, global_names=True, scoped_calls=True)
