from ..token_rules import TokenRules

TOKENS = TokenRules(
    ignored=";",
    trailing_commas=True,
    often_misparsed=True,
    overloads=True,
    numbers="integer_literal hex_literal oct_literal bin_literal real_literal",
    variables="simple_identifier",
    functions="function_declaration init_declaration lambda_literal",
    blocks="statements",
    classes="class_body",
    block_locals="property_declaration.name",
    patterns="pattern.bound_identifier",
    members="value_argument_label",
    pinned="tuple_expression.name",
)
