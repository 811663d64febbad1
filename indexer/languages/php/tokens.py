from ..token_rules import TokenRules

TOKENS = TokenRules(
    trailing_commas=True,
    groups="parenthesized_expression",
    needed_groups="object_creation_expression",
    optional_arguments="object_creation_expression anonymous_class attribute",
    spelled_out_brackets="array_creation_expression list_literal",
    caseless="null boolean primitive_type cast_type",
    attributes="attribute_list",
    idle_attributes=r"#\[\\?(?:Override|ReturnTypeWillChange|Pure)\]$",
    numbers="integer float",
    leading_zero_is_octal=True,
    strings="string encapsed_string",
    raw="'",
    holes="variable_name dynamic_variable_name subscript_expression function_call_expression member_access_expression "
    "member_call_expression nullsafe_member_access_expression nullsafe_member_call_expression scoped_call_expression "
    "scoped_property_access_expression",
    byte_escapes=True,
    lenient_escapes=True,
    variables="variable_name",
    bindable=r"\$(?!this$|_[A-Z]|GLOBALS$)",
    functions="function_definition method_declaration anonymous_function arrow_function",
    block_locals="anonymous_function.parameters arrow_function.parameters",
    function_locals="assignment_expression.left reference_assignment_expression.left foreach_statement "
    "catch_clause.name static_variable_declaration.name",
    patterns="pair by_ref list_literal formal_parameters simple_parameter.name variadic_parameter.name",
    member_signs="::",
    pinned="global_declaration function_definition.parameters method_declaration.parameters property_declaration",
    reflection="compact extract get_defined_vars eval include include_once require require_once $",
)
