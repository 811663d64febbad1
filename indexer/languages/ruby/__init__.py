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
    ),
)
