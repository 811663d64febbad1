from ..spec import Language

LANGUAGES = (Language("csharp", __name__, "csharp", (".cs", ".csx"), global_names=True, overloading=True),)
