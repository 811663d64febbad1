(namespace_definition name: (_) @name) @namespace
(namespace_definition name: (_) body: (_) @body) @namespace
(namespace_use_clause . [(name) (qualified_name)] @name) @import
(namespace_use_clause alias: (_) @label) @import
(namespace_use_declaration (namespace_name) @owner (namespace_use_group (namespace_use_clause) @import))
[(require_expression) (require_once_expression) (include_expression) (include_once_expression)] @include

[(class_declaration name: (_) @name body: (_) @body) (trait_declaration name: (_) @name body: (_) @body)] @class
((anonymous_class "class" @name body: (_) @body) @class (#set! name "<class>"))
(class_declaration [(base_clause (_) @base) (class_interface_clause (_) @base)]) @class
(anonymous_class [(base_clause (_) @base) (class_interface_clause (_) @base)]) @class
(interface_declaration name: (_) @name body: (_) @body) @interface
(interface_declaration (base_clause (_) @base)) @interface
(enum_declaration name: (_) @name body: (_) @body) @enum
(enum_declaration (class_interface_clause (_) @base)) @enum
(use_declaration [(name) (qualified_name)] @base) @mixin

[(function_definition name: (_) @name) (method_declaration name: (_) @name)] @function
[(function_definition return_type: (_) @type) (method_declaration return_type: (_) @type)] @function
[(function_definition body: (_) @body) (method_declaration body: (_) @body)] @function
(method_declaration [(visibility_modifier) (static_modifier)] @modifier) @function
((method_declaration name: (_) @_name) @function (#eq? @_name "__construct") (#set! trait "constructor"))
(formal_parameters (_ name: (_) @name) @parameter)
(formal_parameters (_ type: (_) @type) @parameter)
(variadic_parameter "..." @rest) @parameter
(property_promotion_parameter name: (variable_name (name) @name)) @promoted
(property_promotion_parameter type: (_) @type) @promoted

(property_declaration (property_element name: (variable_name (name) @name)) @variable) @whole
(property_declaration type: (_) @type (property_element) @variable)
(property_element default_value: (_) @body) @variable
((const_declaration (const_element . (name) @name (_) @body) @variable) @whole (#set! trait "constant"))
((enum_case name: (_) @name) @variable (#set! trait "constant"))

[(anonymous_function) (arrow_function)] @lambda
(assignment_expression left: (variable_name) @name right: (_) @value) @assignment
[(augmented_assignment_expression left: (variable_name) @name) (reference_assignment_expression left: (variable_name) @name)] @assignment
(catch_clause type: (_) @type name: (_) @assignment)
(foreach_statement "as" . [(variable_name) @assignment (pair (variable_name) @assignment) (by_ref (variable_name) @assignment)])
(list_literal (variable_name) @assignment)

(function_call_expression function: [(name) (qualified_name)] @callee) @call
[(member_call_expression object: (_) @owner name: (name) @name) (nullsafe_member_call_expression object: (_) @owner name: (name) @name) (scoped_call_expression scope: (_) @owner name: (name) @name)] @call
(object_creation_expression [(name) (qualified_name)] @type) @new
[(member_access_expression object: (_) @owner name: (name) @name) (nullsafe_member_access_expression object: (_) @owner name: (name) @name)] @member
(class_constant_access_expression . (_) @owner (name) @name .) @member
(scoped_property_access_expression scope: (_) @owner name: (variable_name (name) @name)) @member
(named_type (name) @identifier @type)
[(argument (name) @identifier .) (binary_expression (name) @identifier) (return_statement (name) @identifier) (assignment_expression right: (name) @identifier)]
[(scoped_call_expression scope: (name) @identifier) (class_constant_access_expression . (name) @identifier)]
