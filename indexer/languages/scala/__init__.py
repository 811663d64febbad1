from ..scoped import scoped_language

LANGUAGES = (
    scoped_language(
        "scala", __name__, "scala", (".scala", ".sc"), family="java", overloading=True, constructor_name="this"
    ),
)
