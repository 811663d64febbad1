from ..token_rules import TokenRules

TOKENS = TokenRules(
    directives=r"//(?:go:|export |line |extern )|// \+build|(?i:// (?:unordered )?output:)",
    ignored=";",
    never_ignored_in="for_clause",
    trailing_commas=True,
    groups="parenthesized_expression",
    numbers="int_literal float_literal imaginary_literal",
    leading_zero_is_octal=True,
    strings="interpreted_string_literal raw_string_literal",
    characters="rune_literal",
    raw="`",
    sums="binary_expression",
    byte_escapes=True,
    functions="function_declaration method_declaration func_literal",
    blocks="block if_statement for_statement expression_switch_statement type_switch_statement expression_case "
    "type_case default_case communication_case",
    block_locals="short_var_declaration.left var_spec.name const_spec.name type_switch_statement.alias "
    "func_literal.parameters",
    maybe_locals="range_clause.left receive_statement.left",
    declarers=":=",
    patterns="expression_list parameter_list parameter_declaration.name",
    # A key is a field's name or a variable, and only its type would tell.
    pinned="keyed_element.key",
)
