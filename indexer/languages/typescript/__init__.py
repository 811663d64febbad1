from ..spec import Language

_WITH_JSX = ("queries.scm", "jsx.scm")

# JavaScript is read with the TSX grammar: one set of node types serves all three, and most Flow annotations parse.
LANGUAGES = (
    Language("typescript", __name__, "typescript", (".ts", ".mts", ".cts"), ("tsx", "deno"), global_names=True),
    Language("tsx", __name__, "tsx", (".tsx",), queries=_WITH_JSX, global_names=True),
    Language("javascript", __name__, "tsx", (".js", ".jsx", ".mjs", ".cjs"), ("node",), _WITH_JSX, global_names=True),
)
