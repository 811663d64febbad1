(namespace_definition) @namespace
(namespace_alias_definition) @namespace_alias
(using_declaration) @using
(alias_declaration) @alias
(template_declaration) @template
(friend_declaration) @friend
(class_specifier) @class

(lambda_expression) @lambda
(for_range_loop) @range_loop
(catch_clause) @catch
(return_statement) @return
[(new_expression) (compound_literal_expression)] @creation
(field_initializer) @initializer
[(template_type) (template_function)] @instantiation
(qualified_identifier) @qualified
