from ..scoped import scoped_language

LANGUAGES = (
    scoped_language(
        "bash", __name__, "bash", (".sh", ".bash"), ("bash", "sh", "dash"), implicit_receiver=False, methods_apart=True
    ),
)
