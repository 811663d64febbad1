from ..token_rules import TokenRules

TOKENS = TokenRules(
    trailing_commas=True,
    groups="parenthesized_expression",
    lone_parameters="inferred_parameters",
    free_form=True,
    overloads=True,
    attributes="annotation marker_annotation",
    idle_attributes=r"@(?:Override|SuppressWarnings|SafeVarargs|FunctionalInterface|CanIgnoreReturnValue)\b",
    numbers="decimal_integer_literal hex_integer_literal octal_integer_literal binary_integer_literal "
    "decimal_floating_point_literal",
    leading_zero_is_octal=True,
    strings="string_literal",
    characters="character_literal",
    sums="binary_expression",
    indented_blocks=True,
    functions="method_declaration constructor_declaration compact_constructor_declaration lambda_expression",
    blocks="block constructor_body switch_block for_statement enhanced_for_statement catch_clause "
    "try_with_resources_statement if_statement",
    block_locals="local_variable_declaration.declarator enhanced_for_statement.name catch_formal_parameter.name "
    "resource.name instanceof_expression.name lambda_expression.parameters",
    patterns="variable_declarator.name inferred_parameters formal_parameters formal_parameter.name",
    members="method_invocation.name method_declaration.name element_value_pair.key",
    pinned="field_declaration",
)
