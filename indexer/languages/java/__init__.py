from ..spec import Language

LANGUAGES = (Language("java", __name__, "java", (".java",), global_names=True, overloading=True, methods_apart=True),)
