from ..spec import Language

GO = Language(
    "go",
    __name__,
    "go",
    (".go",),
    global_names=True,
    receiver_means_method=True,
    types_apart=False,
    implicit_receiver=False,
)
LANGUAGES = (GO,)
