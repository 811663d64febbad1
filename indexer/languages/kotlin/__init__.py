from ..spec import Language

LANGUAGES = (
    Language(
        "kotlin",
        __name__,
        "kotlin",
        (".kt", ".kts"),
        family="java",
        global_names=True,
        overloading=True,
        constructor_name="constructor",
    ),
)
