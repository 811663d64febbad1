from ..conventions import Conventions

CONVENTIONS = Conventions(
    hoists_functions=True,
    members_reach_functions=False,
    entry_functions="command_not_found_handle",
    reflection=r'(?m:(?:^|[;&|]|\bthen|\bdo|\beval)[ \t]*"?\$(?:[@1]|\{[@1]\}|[a-z_]+\b|\{[a-z_]+\})"?(?:[ ;]|$))',
    embedded_code=r"""(?:trap|eval|alias \w+=| -\w?c) *(?:'[^']*'|"[^"]*")""",
)
