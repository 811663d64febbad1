from ..scoped import scoped_language

LANGUAGES = (
    scoped_language(
        "php",
        __name__,
        "php",
        (".php",),
        ("php",),
        separator="::",
        methods_apart=True,
        implicit_receiver=False,
        constructor_name="__construct",
    ),
)
