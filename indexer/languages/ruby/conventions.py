from ..conventions import Conventions

CONVENTIONS = Conventions(
    hoists_functions=True,
    duck_typed=True,
    inert_bases="Object|StandardError",
    decorator=r"(?!)",
    implicit_methods=r"to_\w+|inspect|hash|eql\?|each|call|coerce|method_missing|respond_to_missing\?|const_missing|"
    r"included|extended|inherited|prepended|method_added|initialize_\w+|marshal_\w+|deconstruct\w*|\w+=|\W+",
    reflection=r"send([( ])\s*[a-z_]\w*\s*[,)\n]",
    embedded_code=r"""eval[ (]*<<[~-]?["']?(\w+).*(?:\n(?![ \t]*\1\b).*)*+""",
)
