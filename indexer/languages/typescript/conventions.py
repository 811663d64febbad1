from ..conventions import Conventions

CONVENTIONS = Conventions(
    duck_typed=True,
    names_reach_methods=False,
    standard=r"node:|(?:assert|child_process|crypto|fs|os|path|url|util|"
    r"Array|Date|JSON|Math|Number|Object|Promise|Reflect|String|Symbol|console)(?:[./]|$)",
    inert_bases="Object|Error",
    implicit_methods=r"toString|toJSON|valueOf|then|next|return|throw|handleEvent|\[.*",
    entry_functions="main|handler|loader|action|load|middleware|GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|"
    "get(?:Static|ServerSide)(?:Props|Paths)|generate(?:Metadata|StaticParams)|activate|deactivate",
    entry_header=r"\bexport\s+default\b|\bmodule\.exports\s*=(?!\s*\{)|\b[gs]et\s+$",
    reflection=r"this(\[)\w+\]\(|(?:window|globalThis|exports)\[\w[^\]\n]{0,80}\]\(|eval\(\w",
    destructures=True,
)
