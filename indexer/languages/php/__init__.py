from ..spec import Language

LANGUAGES = (
    Language("php", __name__, "php", (".php",), ("php",), separator="::", global_names=True, scoped_calls=True),
)
