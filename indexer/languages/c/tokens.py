from ..token_rules import TokenRules

TOKENS = TokenRules(
    trailing_commas=True,
    groups="parenthesized_expression",
    # Parentheses stop a macro from expanding, and guard its arguments.
    needed_groups="call_expression.function argument_list decltype",
    free_form=True,
    overloads=True,
    often_misparsed=True,
    numbers="number_literal",
    leading_zero_is_octal=True,
    strings="string_literal raw_string_literal",
    characters="char_literal",
    raw=r"\w*R",
    idle_prefixes="R",
    adjacent_strings="concatenated_string",
    byte_escapes=True,
    functions="function_definition lambda_expression",
    blocks="compound_statement for_statement for_range_loop if_statement while_statement switch_statement",
    block_locals="declaration.declarator for_range_loop.declarator lambda_expression.declarator",
    patterns="init_declarator.declarator pointer_declarator.declarator array_declarator.declarator "
    "reference_declarator structured_binding_declarator lambda_declarator.parameters parameter_list "
    "parameter_declaration.declarator",
    reflection="extern asm __asm__",
)
