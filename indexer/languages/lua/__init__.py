from ..scoped import scoped_language

LANGUAGES = (
    scoped_language("lua", __name__, "lua", (".lua",), ("lua", "luajit"), implicit_receiver=False, infers_returns=True),
)
