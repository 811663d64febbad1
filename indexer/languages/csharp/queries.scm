(namespace_declaration name: (_) @name body: (_) @body) @namespace
(file_scoped_namespace_declaration name: (_) @name) @namespace
(using_directive name: (_) @label [(identifier) (qualified_name)] @name) @import
((using_directive !name [(identifier) (qualified_name)] @name) @import (#set! trait "wildcard"))
((using_directive "global") @import (#set! trait "global"))

[(class_declaration name: (_) @name) (struct_declaration name: (_) @name) (record_declaration name: (_) @name)] @class
(interface_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name body: (_) @body) @enum
(delegate_declaration name: (_) @name) @alias
(type_parameter name: (_) @name) @type_parameter

[(method_declaration returns: (_) @type name: (_) @name) (local_function_statement type: (_) @type name: (_) @name)] @function
((constructor_declaration name: (_) @name) @function (#set! trait "constructor"))
((destructor_declaration name: (_) @name) @function (#set! name "~Finalize"))
((operator_declaration "operator" @name) @function (#set! name "operator"))
((conversion_operator_declaration "operator" @name) @function (#set! name "operator"))
((indexer_declaration "this" @name) @function (#set! name "operator[]"))
(method_declaration parameters: (parameter_list . (parameter (modifier) @_this type: (_) @owner)) (#eq? @_this "this")) @function
(parameter name: (_) @name) @parameter
(parameter type: (_) @type) @parameter
(parameter "=" @default) @parameter
(parameter_list name: (_) @parameter @rest)
(implicit_parameter) @parameter

(variable_declaration type: (_) @type (variable_declarator name: (_) @name) @variable)
(variable_declarator name: (_) @name "=" . (_) @value) @variable
(field_declaration (variable_declaration (variable_declarator name: (_)) @variable)) @whole
(property_declaration type: (_) @type name: (_) @name) @variable
(property_declaration [(accessor_list) (arrow_expression_clause)] @body) @variable
(event_declaration type: (_) @type name: (_) @name) @variable
((enum_member_declaration name: (_) @name) @variable (#set! trait "constant"))

(lambda_expression) @lambda
(anonymous_method_expression) @lambda
[(block) (for_statement) (foreach_statement) (using_statement) (catch_clause) (switch_section) (switch_expression_arm) (query_expression)] @block
(foreach_statement type: (_) @type left: (identifier) @local)
[(declaration_pattern type: (_) @type name: (_) @name) (declaration_expression type: (_) @type name: (_) @name) (catch_declaration type: (_) @type name: (_) @name)] @local
[(parenthesized_variable_designation name: (_) @local) (from_clause name: (_) @local) (recursive_pattern name: (_) @local)]

(invocation_expression function: (_) @callee arguments: (_) @arguments) @call
(object_creation_expression type: (_) @type) @new
(object_creation_expression arguments: (_) @arguments) @new
(variable_declaration type: (_) @type (variable_declarator (implicit_object_creation_expression (argument_list) @arguments) @new))
(constructor_initializer ["base" "this"] @owner (argument_list) @arguments) @delegation
(member_access_expression expression: _ @owner name: [(identifier) @name (generic_name (identifier) @name)]) @member
(member_binding_expression name: [(identifier) @name (generic_name (identifier) @name)]) @member
(generic_name (identifier) @value) @same
[(cast_expression type: (_) @type) (as_expression right: (_) @type)] @cast
(argument name: (_) @name) @labelled
(initializer_expression (assignment_expression left: (identifier) @name) @labelled)
[(nullable_type (identifier) @identifier @type) (array_type (identifier) @identifier @type) (base_list (identifier) @identifier @type)
 (type_argument_list (identifier) @identifier @type) (typeof_expression (identifier) @identifier @type)]
(identifier) @identifier
