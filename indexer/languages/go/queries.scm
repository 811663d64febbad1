(package_clause) @package
(import_spec) @import

[(type_spec) (type_alias)] @type
(struct_type) @struct
[(function_declaration) (method_declaration)] @function
(func_literal) @function_literal
[(const_spec) (var_spec)] @declaration

[(block) (if_statement) (for_statement) (expression_switch_statement) (expression_case) (communication_case) (default_case)] @block
(type_switch_statement) @type_switch
(type_case) @type_case
[(short_var_declaration) (range_clause) (receive_statement)] @variables

[(call_expression) (type_conversion_expression)] @call
(assignment_statement operator: "=") @assignment
(send_statement) @send
(return_statement) @return
(composite_literal) @literal
(literal_value) @literal_value
[(selector_expression) (qualified_type)] @selector
[(_expression/identifier) (type_identifier)] @identifier
