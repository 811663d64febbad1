from ..spec import Language

LANGUAGES = (
    Language(
        "php",
        __name__,
        "php",
        (".php", ".phtml"),
        ("php",),
        separator="::",
        global_names=True,
        infers_from_uses=True,
        receiver_means_method=True,
        implicit_receiver=False,
        infers_returns=True,
        constructor_name="__construct",
    ),
)
