from ..spec import Language

LANGUAGES = (
    Language(
        "php",
        __name__,
        "php",
        (".php",),
        ("php",),
        separator="::",
        global_names=True,
        scoped_calls=True,
        methods_apart=True,
        implicit_receiver=False,
        constructor_name="__construct",
    ),
)
