(package_declaration) @package
(import_declaration) @import

[(class_declaration) (interface_declaration) (enum_declaration) (record_declaration) (annotation_type_declaration)] @class
(object_creation_expression (class_body) @anonymous_class)
(enum_constant) @enum_constant
[(method_declaration) (constructor_declaration) (compact_constructor_declaration) (annotation_type_element_declaration)] @method
[(field_declaration) (constant_declaration)] @field

(lambda_expression) @lambda
[(block) (switch_block) (for_statement) (enhanced_for_statement) (catch_clause) (try_with_resources_statement)] @block
(local_variable_declaration) @variable
[(resource) (enhanced_for_statement) (instanceof_expression)] @named_value
[(catch_formal_parameter) (type_pattern) (record_pattern_component)] @pattern
(return_statement) @return

(method_invocation) @call
(object_creation_expression) @creation
(explicit_constructor_invocation) @constructor_call
(method_reference) @method_reference
(field_access) @field_access
[(primary_expression/identifier) (type_identifier)] @identifier
(annotation name: (identifier) @identifier)
(marker_annotation name: (identifier) @identifier)
