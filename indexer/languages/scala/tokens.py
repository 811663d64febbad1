from ..token_rules import TokenRules

TOKENS = TokenRules(
    ignored=";",
    trailing_commas=True,
    groups="parenthesized_expression",
    overloads=True,
    numbers="integer_literal floating_point_literal",
    functions="function_definition lambda_expression",
    blocks="block indented_block case_clause",
    classes="template_body",
    block_locals="val_definition.pattern var_definition.pattern",
    # The name of an argument looks like an assignment.
    pinned="assignment_expression.left infix_expression.operator",
)
