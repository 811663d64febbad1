(function_declaration name: (_) @name) @function
(function_declaration body: (_) @body) @function
(assignment_statement) @assignments
(return_statement) @return
(function_definition) @lambda
(parameters name: (_) @parameter)
[(block) (for_statement)] @block
[(for_generic_clause (variable_list name: (_) @local)) (for_numeric_clause name: (_) @local)]
(variable_declaration (variable_list name: (_) @declared))

(function_call name: (_) @callee) @call
[(dot_index_expression table: (_) @owner field: (_) @name) (method_index_expression table: (_) @owner method: (_) @name)] @member
(bracket_index_expression) @index
(field name: (identifier) @name) @labelled
(identifier) @identifier
