from ..conventions import Conventions

CONVENTIONS = Conventions(
    hoists_functions=True,
    duck_typed=True,
    members_reach_functions=False,
    names_reach_methods=False,
    ignores_case=True,
    decorator=r"#\[([^\]]+)",
    inert_decorators="Override|Deprecated|ReturnTypeWillChange|Pure|AllowDynamicProperties|SensitiveParameter",
    implicit_methods=r"(?!__construct$)__\w+",
    reflection=r"(?:\$this->|self::|static::)\{?\$\w+\}?\(|\[\$this, *\$\w+\]",
)
