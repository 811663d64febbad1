from ..spec import Language

LANGUAGES = (
    Language(
        "scala",
        __name__,
        "scala",
        (".scala", ".sc"),
        global_names=True,
        scoped_calls=True,
        family="java",
        overloading=True,
        constructor_name="this",
    ),
)
