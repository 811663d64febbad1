from ..scoped import scoped_language

LANGUAGES = (
    scoped_language(
        "kotlin", __name__, "kotlin", (".kt", ".kts"), family="java", overloading=True, constructor_name="constructor"
    ),
)
