((class_declaration name: (_) @name body: (_) @body) @class (#set! trait "partial"))
((class_declaration declaration_kind: "extension") @class (#set! trait "extension"))
(class_declaration (inheritance_specifier inherits_from: (_) @base)) @class
(class_declaration (modifiers) @modifier) @class
((protocol_declaration name: (_) @name body: (_) @body) @interface (#set! trait "partial"))
(protocol_declaration (inheritance_specifier inherits_from: (_) @base)) @interface
(typealias_declaration (type_identifier) @name "=" . (_) @type) @alias
(associatedtype_declaration (type_identifier) @name) @alias
(type_parameter (type_identifier) @name) @type_parameter
(type_parameter ":" . (_) @type) @type_parameter

[(function_declaration "func" . _ @name) (protocol_function_declaration "func" . _ @name)] @function
[(function_declaration "->" . (_) @type) (protocol_function_declaration "->" . (_) @type)] @function
[(function_declaration (modifiers) @modifier) (protocol_function_declaration (modifiers) @modifier)] @function
((init_declaration "init" @name) @function (#set! trait "constructor"))
[(deinit_declaration "deinit" @name) (subscript_declaration "subscript" @name)] @function
[(function_declaration body: (_) @body) (init_declaration body: (_) @body) (deinit_declaration body: (_) @body) (subscript_declaration (computed_property) @body)] @function
(parameter (simple_identifier) @name . ":") @parameter
(parameter external_name: (_) @label) @parameter
(parameter [(user_type) (optional_type) (array_type) (dictionary_type) (existential_type) (opaque_type)] @type) @parameter
(parameter "..." @rest) @parameter
(_ (parameter) @parameter . "=" @default)

(property_declaration (pattern bound_identifier: (_) @name @variable)) @whole
(property_declaration (pattern bound_identifier: (_) @variable) . (type_annotation ":" . (_) @type))
(property_declaration (pattern bound_identifier: (_) @variable) . (type_annotation)? . "=" . (_) @value)
(property_declaration (pattern bound_identifier: (_) @variable) (computed_property) @body)
(property_declaration (modifiers) @modifier (pattern bound_identifier: (_) @variable))
(protocol_property_declaration (pattern bound_identifier: (_) @name @variable) (type_annotation ":" . (_) @type)) @whole
((enum_entry name: (simple_identifier) @name @variable) @whole (#set! trait "constant"))

(lambda_literal) @lambda
[(if_statement) (for_statement) (while_statement) (do_statement) (catch_block) (switch_entry)] @block
(lambda_parameter name: (simple_identifier) @local)
(lambda_parameter name: (simple_identifier) @local (user_type) @type)
(pattern (simple_identifier) @local)
(capture_list_item name: (simple_identifier) @local value: (_))
[(if_statement bound_identifier: (_) @local) (guard_statement bound_identifier: (_) @local) (while_statement bound_identifier: (_) @local)]
(_ (value_binding_pattern) . bound_identifier: (_) @local . "=" . (_) @value)

(call_expression . (_) @callee (call_suffix)) @call
(call_expression (call_suffix (value_arguments) @arguments)) @call
(call_expression (call_suffix (lambda_literal) @trailing)) @call
; The grammar may read `f(a) { }` as a call of a call.
(call_expression . (call_expression) @call . (call_suffix . (lambda_literal) @trailing))
(call_expression . (call_expression) @value . (call_suffix . (lambda_literal))) @same
(constructor_expression constructed_type: (_) @type) @new
(constructor_expression (constructor_suffix (value_arguments) @arguments)) @new
(constructor_expression (constructor_suffix (lambda_literal) @trailing)) @new
(navigation_expression . (_) @owner suffix: (navigation_suffix suffix: (simple_identifier) @name)) @member
(prefix_expression operation: "." target: (simple_identifier) @name) @member
(postfix_expression target: (_) @value operation: (bang)) @same
(tuple_expression . value: (_) @value .) @same
(as_expression (as_operator) . (_) @type) @cast
(value_argument name: (_) @name) @labelled
(value_argument_label (simple_identifier) @name) @labelled
[(simple_identifier) (type_identifier)] @identifier
