from ..token_rules import TokenRules

TOKENS = TokenRules(
    trailing_commas=True,
    groups="parenthesized_expression",
    free_form=True,
    overloads=True,
    numbers="integer_literal real_literal",
    functions="method_declaration constructor_declaration local_function_statement lambda_expression "
    "accessor_declaration",
    blocks="block for_statement foreach_statement using_statement catch_clause",
    block_locals="variable_declarator.name foreach_statement.left catch_declaration.name",
    members="argument.name member_binding_expression.name",
    # These take a member's name from a variable, or name a member where a variable could stand.
    pinned="field_declaration anonymous_object_creation_expression tuple_expression initializer_expression",
    reflection="nameof",
)
