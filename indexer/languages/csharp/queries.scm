[(namespace_declaration) (file_scoped_namespace_declaration)] @namespace
(using_directive) @using
[(class_declaration) (struct_declaration) (record_declaration) (interface_declaration) (enum_declaration)
 (union_declaration)] @class
(delegate_declaration) @delegate
(extension_declaration) @extension
[(method_declaration) (local_function_statement) (constructor_declaration) (destructor_declaration)
 (operator_declaration) (conversion_operator_declaration) (indexer_declaration)] @function
[(property_declaration) (event_declaration)] @property
(enum_member_declaration) @enum_member
(variable_declarator) @variable

[(lambda_expression) (anonymous_method_expression)] @lambda
[(block) (for_statement) (using_statement) (fixed_statement) (catch_clause) (switch_body)] @block
(switch_expression_arm) @arm
(foreach_statement) @foreach
(query_expression) @query
[(declaration_expression) (declaration_pattern) (var_pattern) (recursive_pattern) (list_pattern) (catch_declaration)] @declaration
(subpattern) @subpattern
(return_statement) @return

(invocation_expression) @call
[(object_creation_expression) (implicit_object_creation_expression)] @creation
(constructor_initializer) @constructor_call
(attribute) @attribute
[(element_access_expression) (element_binding_expression)] @index
[(initializer_expression) (with_expression)] @initializer
[(member_access_expression) (member_binding_expression)] @member
[(tuple_expression) (anonymous_object_creation_expression)] @labelled
[(cast_expression) (typeof_expression) (array_creation_expression) (as_expression) (is_expression)] @typed
[(preproc_if) (preproc_define) (preproc_undef)] @directive
(qualified_name) @qualified_name
(generic_name) @generic_name
(identifier) @identifier
