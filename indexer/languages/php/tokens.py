from ..token_rules import TokenRules

TOKENS = TokenRules(
    trailing_commas=True,
    groups="parenthesized_expression",
    numbers="integer float",
    leading_zero_is_octal=True,
    strings="string encapsed_string",
    raw="'",
    holes="variable_name dynamic_variable_name subscript_expression function_call_expression member_access_expression "
    "member_call_expression nullsafe_member_access_expression nullsafe_member_call_expression scoped_call_expression "
    "scoped_property_access_expression",
    variables="variable_name",
    bindable=r"\$(?!this$|_[A-Z]|GLOBALS$)",
    functions="function_definition method_declaration anonymous_function",
    function_locals="assignment_expression.left",
    pinned="global_declaration formal_parameters anonymous_function_use_clause",
    reflection="compact extract get_defined_vars eval include include_once require require_once $",
)
