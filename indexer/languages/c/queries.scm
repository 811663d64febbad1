(function_definition) @function
[(declaration) (field_declaration)] @declaration
(type_definition) @typedef
[(struct_specifier) (union_specifier)] @class
(enum_specifier body: (_)) @enum

[(compound_statement) (for_statement)] @block
(call_expression) @call
(field_expression) @member
(expression/identifier) @identifier
(type_identifier) @type_name
