(package_header) @package
(import_header) @import
(file_annotation) @file_annotation

[(class_declaration) (object_declaration) (object_literal)] @class
(companion_object) @companion
(class_parameter) @class_parameter
(delegation_specifier) @supertype
(enum_entry) @enum_entry
(type_alias) @alias
[(function_declaration) (secondary_constructor)] @function
(property_declaration) @property
[(getter) (setter)] @accessor
(anonymous_initializer) @initializer

(lambda_literal) @lambda
(anonymous_function) @anonymous_function
[(control_structure_body) (try_expression) (finally_block)] @block
(catch_block) @catch
(for_statement) @for
(when_expression) @when
(jump_expression) @jump
(check_expression) @check
(as_expression) @cast

(call_expression) @call
(infix_expression) @infix
(constructor_delegation_call) @constructor_call
[(additive_expression) (multiplicative_expression) (range_expression) (comparison_expression) (check_expression)] @binary
[(prefix_expression) (postfix_expression)] @unary
[(prefix_expression ["++" "--"]) (postfix_expression ["++" "--"])] @increment
(range_test) @range_test
(indexing_expression) @indexing
(assignment) @assignment
[(navigation_expression) (callable_reference)] @navigation
(user_type) @user_type
(value_argument) @argument
(parameter) @parameter
[(simple_identifier) (interpolated_identifier)] @identifier
