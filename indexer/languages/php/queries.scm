(comment) @comment
(text) @markup
(namespace_definition) @namespace
(namespace_use_declaration) @import
[(namespace_name) (php_tag) (cast_type)] @inert
[(require_expression) (require_once_expression) (include_expression) (include_once_expression)] @include

[(class_declaration) (interface_declaration) (trait_declaration) (enum_declaration) (anonymous_class)] @class
(anonymous_class body: (_) @anonymous_body)
(use_declaration) @traits
[(function_definition) (method_declaration)] @function
[(anonymous_function) (arrow_function) (property_hook)] @closure
[(property_declaration) (const_declaration)] @declaration
[(property_element) (const_element) (enum_case)] @member_variable

(if_statement body: (_) @branch)
[(else_clause) (else_if_clause) (case_statement) (default_statement) (catch_clause)] @branch
[(while_statement) (for_statement) (foreach_statement) (conditional_expression) (match_block)] @branch
(for_statement update: (_) @branch)
[(while_statement) (do_statement) (for_statement) (foreach_statement)] @loop
(anonymous_function_use_clause (by_ref) @shared_variable)
(try_statement body: (_) @branch)
(if_statement) @if
[(while_statement) (conditional_expression) (switch_statement) (match_expression)] @choice
(binary_expression operator: ["&&" "||" "and" "or"]) @logical
[(assignment_expression) (reference_assignment_expression) (augmented_assignment_expression)] @assignment
(foreach_statement) @foreach
(catch_clause) @catch
[(static_variable_declaration) (global_declaration)] @lasting_variable
(return_statement) @return
(yield_expression) @yield

(function_call_expression) @function_call
[(member_call_expression) (nullsafe_member_call_expression) (scoped_call_expression)] @method_call
[(object_creation_expression) (attribute)] @creation
[(member_access_expression) (nullsafe_member_access_expression) (scoped_property_access_expression)] @member
(class_constant_access_expression) @member
(array_creation_expression) @array
(binary_expression left: [(string) (encapsed_string)] @prefix operator: ".")
(binary_expression operator: "." right: [(string) (encapsed_string)] @suffix)
[(string) (encapsed_string)] @string
(assignment_expression left: (variable_name)) @variable_value
(named_type) @type
(binary_expression operator: "instanceof" right: (_) @type)
[(primary_expression/name) (primary_expression/qualified_name) (primary_expression/relative_name)] @constant
