from ..spec import Language

LANGUAGES = (
    Language(
        "bash",
        __name__,
        "bash",
        (".sh", ".bash"),
        ("bash", "sh", "dash"),
        global_names=True,
        scoped_calls=True,
        implicit_receiver=False,
        methods_apart=True,
    ),
)
