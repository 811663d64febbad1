(import_statement) @import
(import_alias) @import_alias
(export_statement) @export
(ambient_declaration) @ambient

[(internal_module) (module)] @namespace
[(class_declaration) (abstract_class_declaration) (class) (interface_declaration)] @class
(enum_declaration) @enum
(type_alias_declaration) @alias
[(function_declaration) (generator_function_declaration) (function_signature)] @function
[(function_expression) (generator_function) (arrow_function)] @function_value
(class_body (decorator) @decorator)
(export_statement (decorator) @decorator)
[(method_definition) (method_signature) (abstract_method_signature)] @method
[(public_field_definition) (property_signature)] @field
[(call_signature) (construct_signature)] @call_signature
(index_signature) @index_signature
(class_static_block) @static_block
(object_type) @object_type
(object) @object
(pair) @pair

[(statement_block) (for_statement) (switch_body)] @block
(for_in_statement) @loop
(catch_clause) @catch
[(lexical_declaration) (variable_declaration)] @declaration
(variable_declarator) @variable
[(assignment_expression) (augmented_assignment_expression)] @assignment
(return_statement) @return
(yield_expression) @yield
[(as_expression) (satisfies_expression)] @cast

[(if_statement) (ternary_expression) (while_statement)] @branch
(binary_expression operator: ["&&" "||"]) @logical
(switch_statement) @switch

(call_expression) @call
(new_expression) @new
(decorator [(identifier) (member_expression)] @bare_call)
[(member_expression) (nested_type_identifier)] @member
[(identifier) (type_identifier) (shorthand_property_identifier)] @identifier
