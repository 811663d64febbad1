"""What the languages with scoped calls share: a query describes their syntax, and one resolver links it.

They follow scopes, imports, and receivers whose type is written or constructed. They drop type arguments and do not
type the parameters of lambdas, so their answers are a lower bound.
"""
