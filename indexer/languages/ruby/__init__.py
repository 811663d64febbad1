from ..spec import Language

LANGUAGES = (
    Language(
        "ruby",
        __name__,
        "ruby",
        (".rb", ".rake", ".gemspec", ".ru"),
        ("ruby",),
        separator="::",
        global_names=True,
        scoped_calls=True,
        types_apart=False,
        methods_apart=True,
        constructor_name="initialize",
    ),
)
