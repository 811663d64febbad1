from ..conventions import Conventions

CONVENTIONS = Conventions(
    hoists_functions=True,
    duck_typed=True,
    names_reach_methods=False,
    standard=r"(?:string|table|math|io|os|coroutine|debug|utf8)\.",
    entry_functions=r"main|__\w+",
    reflection=r"(?:self|_G|_ENV|M)\[\w+\]\(",
    entry_header=r"\blove\.",
)
