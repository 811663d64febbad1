from ..token_rules import TokenRules

TOKENS = TokenRules(
    directives=r"# *(?:frozen_string_literal|encoding):",
    ignored=";",
    trailing_commas=True,
    # `|a,|` and `a, = b` take the first item of a list.
    one_element_tuples="block_parameters left_assignment_list destructured_parameter array_pattern",
    numbers="integer float",
    leading_zero_is_octal=True,
    strings="string",
    raw="'",
    holes="interpolation",
    functions="method singleton_method block do_block lambda",
    block_locals="assignment.left block.parameters do_block.parameters",
    patterns="block_parameters",
    members="call.method",
    pinned="method_parameters hash_key_symbol",
    reflection="binding eval local_variables",
)
