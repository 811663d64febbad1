[(package_clause name: (_) @name) (package_object name: (_) @name)] @namespace
[(package_clause body: (_) @body) (package_object body: (_) @body)] @namespace
(import_declaration) @imports

[(class_definition name: (_) @name) (full_enum_case name: (_) @name)] @class
((class_definition "case") @class (#set! trait "case"))
((object_definition name: (_) @name) @class (#set! trait "object"))
((instance_expression "new" @name (template_body) @body) @class (#set! name "<new>"))
(instance_expression [(type_identifier) (generic_type) (stable_type_identifier) (compound_type)] @base (template_body)) @class
(trait_definition name: (_) @name) @interface
(enum_definition name: (_) @name) @enum
(type_definition name: (_) @name) @alias
(type_definition type: (_) @type) @alias
(type_parameters name: (_) @name @type_parameter)
[(covariant_type_parameter name: (_) @name) (contravariant_type_parameter name: (_) @name)] @type_parameter

[(function_definition name: (_) @name) (function_declaration name: (_) @name)] @function
[(function_definition return_type: (_) @type) (function_declaration return_type: (_) @type)] @function
(function_definition body: (_) @body) @function
[(parameter name: (_) @name type: (_) @type) (class_parameter name: (_) @name type: (_) @type)] @parameter
[(parameter default_value: (_) @default) (class_parameter default_value: (_) @default)] @parameter
[(parameter (repeated_parameter_type) @rest) (class_parameter (repeated_parameter_type) @rest)] @parameter

[(val_definition pattern: (identifier) @name value: (_) @value) (var_definition pattern: (identifier) @name value: (_) @value)] @variable
[(val_definition pattern: (identifier) type: (_) @type) (var_definition pattern: (identifier) type: (_) @type)] @variable
[(val_declaration name: (_) @name type: (_) @type) (var_declaration name: (_) @name type: (_) @type)] @variable
((simple_enum_case name: (_) @name) @variable (#set! trait "constant"))

(lambda_expression) @lambda
[(block) (indented_block) (case_clause) (for_expression) (extension_definition)] @block
(lambda_expression parameters: (identifier) @local)
(binding name: (_) @local)
(binding name: (_) @local type: (_) @type)
(typed_pattern pattern: (identifier) @local type: (_) @type)
([(enumerator . (identifier) @local) (tuple_pattern (identifier) @local) (case_class_pattern pattern: (identifier) @local)
  (case_clause pattern: (identifier) @local) (infix_pattern (identifier) @local) (capture_pattern name: (_) @local)]
 (#match? @local "^[a-z]"))

(call_expression function: (_) @callee) @call
(call_expression arguments: (arguments) @arguments) @call
(call_expression arguments: [(block) (case_block) (colon_argument)] @trailing) @call
(infix_expression left: (_) @owner operator: (_) @name right: (_) @trailing) @call
(instance_expression . [(type_identifier) (generic_type) (stable_type_identifier)] @type) @new
(instance_expression arguments: (_) @arguments) @new
(field_expression value: (_) @owner field: (_) @name) @member
(generic_function function: (_) @value) @same
(arguments (assignment_expression left: (identifier) @name) @labelled)
[(identifier) (type_identifier)] @identifier
