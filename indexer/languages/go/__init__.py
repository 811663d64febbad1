from ..spec import Language

LANGUAGES = (Language("go", __name__, "go", (".go",), global_names=True),)
