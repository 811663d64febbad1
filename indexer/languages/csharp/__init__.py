from ..scoped import scoped_language

LANGUAGES = (scoped_language("csharp", __name__, "csharp", (".cs", ".csx"), overloading=True),)
