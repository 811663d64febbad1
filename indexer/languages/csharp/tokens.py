from ..token_rules import TokenRules

TOKENS = TokenRules(
    trailing_commas=True,
    groups="parenthesized_expression",  # Not patterns: the grammar reads `not A or B` as `not (A or B)`.
    lone_parameters="parameter_list",
    free_form=True,
    overloads=True,
    attributes="attribute_list",
    idle_attributes=r"\[\s*(?:\w+\.)*(?:SuppressMessage|ExcludeFromCodeCoverage|Pure|UsedImplicitly|Debugger\w+)"
    r"(?:\((?:[^()\"]|\"[^\"]*\")*\))?\s*\]",
    numbers="integer_literal real_literal",
    strings="string_literal verbatim_string_literal interpolated_string_expression",
    raw=r"\$?@|\$+\"\"\"",
    idle_prefixes="@",
    holes="interpolation",
    verbatim="interpolation_format_clause",
    characters="character_literal",
    byte_escapes=True,  # `\x` takes up to four digits, so only its plainest uses are read.
    sums="binary_expression",
    variables="identifier implicit_parameter",
    functions="method_declaration constructor_declaration destructor_declaration operator_declaration "
    "conversion_operator_declaration indexer_declaration property_declaration event_declaration "
    "local_function_statement lambda_expression anonymous_method_expression",
    blocks="block for_statement foreach_statement using_statement fixed_statement catch_clause switch_body "
    "switch_expression_arm query_expression",
    block_locals="variable_declarator.name foreach_statement.left catch_declaration.name declaration_pattern.name "
    "declaration_expression.name recursive_pattern.name list_pattern.name parenthesized_variable_designation.name "
    "from_clause.name let_clause.name join_clause.name join_into_clause.name lambda_expression.parameters "
    "anonymous_method_expression.parameters",
    patterns="parameter_list parameter.name",
    members="argument.name attribute_argument.name member_binding_expression.name subpattern tuple_element.name",
    # These take a member's name from a variable, or name a member where a variable could stand.
    pinned="field_declaration anonymous_object_creation_expression tuple_expression",
    initializers="initializer_expression with_expression",
    # ASP.NET binds a request to the parameters of these methods' lambdas by name.
    reflection="nameof MapGet MapPost MapPut MapPatch MapDelete MapMethods",
)
