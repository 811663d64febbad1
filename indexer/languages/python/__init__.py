from ..spec import Language

LANGUAGES = (
    Language(
        "python", __name__, "python", (".py", ".pyi", ".pyw"), interpreters=("python", "pypy"), infers_from_uses=True
    ),
)
