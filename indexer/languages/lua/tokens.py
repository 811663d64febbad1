from ..token_rules import TokenRules

TOKENS = TokenRules(
    ignored="empty_statement ;",
    trailing_commas=True,
    numbers="number",
    strings="string",
    functions="function_declaration function_definition",
    blocks="block for_statement",
    block_locals="variable_declaration for_generic_clause for_numeric_clause.name",
    declarations="variable_declaration",
    patterns="assignment_statement variable_list.name",
    members="method_index_expression.method",
    pinned="field.name",
)
