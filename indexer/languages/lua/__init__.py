from ..spec import Language

LANGUAGES = (
    Language(
        "lua",
        __name__,
        "lua",
        (".lua",),
        ("lua", "luajit"),
        global_names=True,
        scoped_calls=True,
        implicit_receiver=False,
        infers_returns=True,
    ),
)
