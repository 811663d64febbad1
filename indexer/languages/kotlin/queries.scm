(package_header (identifier) @name) @namespace
(import_header (identifier) @name) @import
(import_header (import_alias (type_identifier) @label)) @import
((import_header (wildcard_import)) @import (#set! trait "wildcard"))

(class_declaration (type_identifier) @name) @class
((object_declaration (type_identifier) @name) @class (#set! trait "object"))
((object_literal "object" @name) @class (#set! name "<object>"))
((enum_entry (simple_identifier) @name (class_body)) @class (#set! trait "object"))
(_ [(class_body) (enum_class_body)] @body) @class
(_ (delegation_specifier [(user_type) @base (constructor_invocation (user_type) @base) (explicit_delegation (user_type) @base)])) @class
[(class_declaration (modifiers) @modifier) (object_declaration (modifiers) @modifier)] @class
((class_declaration (primary_constructor)) @class (#set! trait "primary"))
(type_alias (type_identifier) @name "=" . (_) @type) @alias
(type_parameter (type_identifier) @name) @type_parameter
(type_parameter ":" . (_) @type) @type_parameter

(function_declaration (simple_identifier) @name) @function
(function_declaration (function_value_parameters) . ":" . (_) @type) @function
(function_declaration receiver: (_) @owner) @function
(function_declaration (function_body) @body) @function
(function_declaration (modifiers) @modifier) @function
((secondary_constructor "constructor" @name) @function (#set! trait "constructor"))
(secondary_constructor "{" @body) @function
(function_value_parameters (parameter (simple_identifier) @name ":" . (_) @type) @parameter)
(function_value_parameters (parameter) @parameter . "=" @default)
(function_value_parameters (parameter_modifiers) @rest . (parameter) @parameter (#match? @rest "vararg"))
(class_parameter (simple_identifier) @name . ":" . (_) @type) @parameter
(class_parameter "=" @default) @parameter
(class_parameter (modifiers (parameter_modifier) @rest)) @parameter

(property_declaration (variable_declaration (simple_identifier) @name)) @variable
(property_declaration (variable_declaration ":" . (_) @type)) @variable
(property_declaration (variable_declaration) "=" . (_) @value) @variable
(property_declaration (receiver_type) @owner (variable_declaration)) @variable
(property_declaration (modifiers) @modifier (variable_declaration)) @variable
((enum_entry (simple_identifier) @name . (value_arguments)? @body .) @variable (#set! trait "constant"))

[(lambda_literal) (anonymous_function) (anonymous_initializer) (setter)] @lambda
((call_expression [(simple_identifier) @_scoping (navigation_expression (navigation_suffix (simple_identifier) @_scoping))]
  (call_suffix (annotated_lambda (lambda_literal) @lambda)))
 (#match? @_scoping "^(apply|run|with|runCatching|build[A-Z].*)$") (#set! trait "rebinding"))
[(control_structure_body) (for_statement) (catch_block) (when_expression) (try_expression)] @block
(variable_declaration (simple_identifier) @local)
(variable_declaration (simple_identifier) @local ":" . (_) @type)
(catch_block (simple_identifier) @local . ":" . (_) @type)
(parameter_with_optional_type (simple_identifier) @local)

(call_expression . (_) @callee (call_suffix)) @call
(call_expression (call_suffix (value_arguments) @arguments)) @call
(call_expression (call_suffix (annotated_lambda) @trailing)) @call
; The grammar may read `f(a) { }` as a call of a call.
(call_expression . (call_expression) @call . (call_suffix . (annotated_lambda) @trailing))
(call_expression . (call_expression) @value . (call_suffix . (annotated_lambda))) @same
(infix_expression . (_) @owner . (simple_identifier) @name . (_) @trailing .) @call
(constructor_delegation_call ["this" "super"] @owner (value_arguments) @arguments) @delegation
(navigation_expression . (_) @owner (navigation_suffix (simple_identifier) @name)) @member
(callable_reference (type_identifier) (simple_identifier) @name) @member
(as_expression (_) @type .) @cast
(value_argument (simple_identifier) @name . "=") @labelled
[(simple_identifier) (type_identifier)] @identifier
