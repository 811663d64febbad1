from ..spec import Language

LANGUAGES = (
    Language(
        "swift",
        __name__,
        "swift",
        (".swift",),
        global_names=True,
        scoped_calls=True,
        overloading=True,
        constructor_name="init",
    ),
)
