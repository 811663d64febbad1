from ..spec import Language

LANGUAGES = (
    Language(
        "kotlin",
        __name__,
        "kotlin",
        (".kt", ".kts"),
        global_names=True,
        scoped_calls=True,
        family="java",
        overloading=True,
        constructor_name="constructor",
    ),
)
