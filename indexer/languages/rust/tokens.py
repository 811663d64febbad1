from ..token_rules import TokenRules

TOKENS = TokenRules(
    trailing_commas=True,
    one_element_tuples="tuple_expression tuple_pattern tuple_type token_tree token_tree_pattern token_repetition "
    "token_repetition_pattern",
    groups="parenthesized_expression expression_statement",
    optional_braces="match_arm.value closure_expression.body",
    # `(a.f)()` calls a field, and `a.f()` a method.
    needed_groups="call_expression.function",
    free_form=True,
    attributes="attribute_item",
    idle_attributes=r"#\[(?:allow|expect|warn|doc|must_use|rustfmt)\b",
    numbers="integer_literal float_literal",
    strings="string_literal raw_string_literal",
    characters="char_literal",
    raw="[bc]?r",
    idle_prefixes="r",
    named_in_strings=r"[{:.](\w+)[}:$]",
    byte_escapes=True,
    bindable="[a-z]|_.",
    functions="function_item closure_expression",
    blocks="block for_expression if_expression while_expression match_arm",
    block_locals="let_declaration.pattern let_condition.pattern for_expression.pattern match_arm.pattern "
    "closure_expression.parameters",
    patterns="tuple_pattern tuple_struct_pattern slice_pattern mut_pattern ref_pattern reference_pattern or_pattern "
    "match_pattern struct_pattern field_pattern.pattern closure_parameters parameter.pattern",
    shorthands="shorthand_field_initializer=field_initializer",
    pinned="shorthand_field_identifier scoped_identifier macro_invocation.macro use_declaration",
    token_soup="token_tree",
)
