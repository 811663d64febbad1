from ..spec import Language

LANGUAGES = (
    Language(
        "python",
        __name__,
        "python",
        (".py", ".pyi", ".pyw", ".ipynb"),
        interpreters=("python", "pypy"),
        infers_from_uses=True,
        receiver_means_method=True,
        types_apart=False,
        infers_returns=True,
        constructor_name="__init__",
    ),
)
