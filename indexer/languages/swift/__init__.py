from ..scoped import scoped_language

LANGUAGES = (scoped_language("swift", __name__, "swift", (".swift",), overloading=True, constructor_name="init"),)
