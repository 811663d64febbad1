from ..scoped import scoped_language

LANGUAGES = (
    scoped_language(
        "ruby",
        __name__,
        "ruby",
        (".rb", ".rake", ".gemspec", ".ru"),
        ("ruby",),
        separator="::",
        types_apart=False,
        methods_apart=True,
        constructor_name="initialize",
    ),
)
