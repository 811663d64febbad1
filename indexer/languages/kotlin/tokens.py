from ..token_rules import TokenRules

TOKENS = TokenRules(
    ignored=";",
    trailing_commas=True,
    groups="parenthesized_expression",
    wrongly_continued="additive_expression call_expression indexing_expression navigation_expression "
    "check_expression callable_reference",
    statement_starts=r"[-+(\[]|::|!?i[ns]\b",
    blanked_code=True,
    often_misparsed=True,
    overloads=True,
    attributes="annotation",
    idle_attributes=r"@(?:Suppress|SuppressLint|SuppressWarnings|OptIn)\b",
    numbers="integer_literal hex_literal bin_literal real_literal",
    strings="string_literal",
    characters="character_literal",
    raw='"""',
    holes="interpolated_expression interpolated_identifier",
    variables="simple_identifier interpolated_identifier",
    functions="function_declaration secondary_constructor lambda_literal anonymous_function",
    blocks="control_structure_body for_statement catch_block try_expression when_expression",
    classes="class_body",
    block_locals="variable_declaration catch_block",
    declarations="property_declaration",
    pinned="callable_reference",
    # The name of an argument is an identifier like any other.
    token_soup="value_argument",
)
