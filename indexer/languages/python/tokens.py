from ..token_rules import TokenRules

TOKENS = TokenRules(
    directives=r"#!|#\s*type:(?!\s*ignore)",
    ignored="; pass_statement line_continuation",
    docstrings_in="module block",
    trailing_commas=True,
    one_element_tuples="tuple tuple_expression expression_list pattern_list tuple_pattern subscript case_clause",
    groups="parenthesized_expression",
    # The grammar binds these more tightly, or more loosely, than Python does.
    needed_groups="named_expression await ^",
    own_parentheses="call.arguments generator_expression",
    optional_parentheses="tuple tuple_pattern import_from_statement with_clause",
    tuples="tuple tuple_expression expression_list pattern_list tuple_pattern",
    verbatim="format_specifier",
    type_hints="type type_parameter",
    attributes="decorator",
    idle_attributes=r"@(?:t\.|typing\.|typing_extensions\.)?(?:override|final|no_type_check)\s*$",
    numbers="integer float",
    strings="string",
    raw=r"(?i)[a-z]?r",
    idle_prefixes="rRuUfF",
    holes="interpolation",
    adjacent_strings="concatenated_string",
    sums="binary_operator",
    lenient_escapes=True,
    bindable="",
    functions="function_definition lambda",
    comprehensions="list_comprehension set_comprehension dictionary_comprehension generator_expression",
    classes="class_definition",
    block_locals="for_in_clause.left lambda.parameters",
    function_locals="assignment.left for_statement.left named_expression.name as_pattern.alias",
    patterns="pattern_list tuple_pattern list_pattern list_splat_pattern as_pattern_target tuple list "
    "parenthesized_expression lambda_parameters",
    members="keyword_argument.name",
    pinned="parameters default_parameter global_statement nonlocal_statement import_statement import_from_statement "
    "case_pattern function_definition.name class_definition.name",
    reflection="locals vars eval exec f_locals",
)
