from ..spec import Language

LANGUAGES = (
    Language("rust", __name__, "rust", (".rs",), separator="::", global_names=True, receiver_means_method=True),
)
