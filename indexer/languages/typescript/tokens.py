from ..token_rules import TokenRules

TOKENS = TokenRules(
    directives=r"///\s*<|/[/*]+\s*(?:@jsx|[@#]__\w+__|webpack[A-Z]|@vite-ignore)",
    ignored="; empty_statement",
    never_ignored_in="for_statement empty_statement",
    trailing_commas=True,
    groups="parenthesized_expression parenthesized_type",
    leading_operators="union_type intersection_type",
    lone_parameters="formal_parameters",
    prose="jsx_text",
    # A tagged template sees its escapes as they were written.
    raw_in="call_expression.arguments",
    type_hints="type_annotation type_parameters type_arguments type_predicate_annotation asserts_annotation",
    numbers="number",
    leading_zero_is_octal=True,
    strings="string template_string",
    holes="template_substitution",
    sums="binary_expression",
    functions="function_declaration function_expression generator_function generator_function_declaration "
    "arrow_function method_definition",
    blocks="statement_block for_statement for_in_statement catch_clause switch_body",
    block_locals="lexical_declaration catch_clause.parameter arrow_function.parameter arrow_function.parameters "
    "function_expression.parameters",
    function_locals="variable_declaration",
    maybe_locals="for_in_statement.left",
    declarers="let const",
    patterns="variable_declarator.name array_pattern object_pattern pair_pattern.value rest_pattern "
    "assignment_pattern.left formal_parameters required_parameter.pattern optional_parameter.pattern",
    shorthands="shorthand_property_identifier=pair",
    pinned="shorthand_property_identifier_pattern jsx_opening_element.name jsx_self_closing_element.name",
    reflection="eval with",
)
