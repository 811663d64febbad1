from functools import partial

from ..spec import Language

_WITH_JSX = ("queries.scm", "jsx.scm")
_script = partial(Language, family="javascript", global_names=True, infers_returns=True, constructor_name="constructor")

# JavaScript is read with the TSX grammar: one set of node types serves all three, and most Flow annotations parse.
LANGUAGES = (
    _script("typescript", __name__, "typescript", (".ts", ".mts", ".cts"), ("tsx", "ts-node", "deno", "bun")),
    _script("tsx", __name__, "tsx", (".tsx",), queries=_WITH_JSX),
    _script("javascript", __name__, "tsx", (".js", ".jsx", ".mjs", ".cjs"), ("node", "nodejs", "zx"), _WITH_JSX),
)
