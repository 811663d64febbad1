from ..conventions import Conventions

CONVENTIONS = Conventions(
    hoists_functions=True,
    members_reach_functions=False,
    entry_functions="command_not_found_handle",
    reflection=r'(?m:(?:^|[;&|]|\bthen|\bdo|\beval)[ \t]*"?\$(?:[@1]|\{[@1]\}|[a-z_]+\b|\{[a-z_]+\})"?(?:[ ;]|$))',
    command_in_string=r"(?:^|[\n;&|(`])\s*(?:(?:sudo|time|exec|command|nohup|if|then|else|do|while|until|!|\w+=\S*) +)*"
    r"([\w:.-]+)",
    embedded_code=r"""(?:trap|eval|alias \w+=| -\w?c) *(?:'[^']*'|"[^"]*")""",
)
