((class name: (_) @name) @class (#set! trait "partial"))
(class superclass: (superclass (_) @base)) @class
(class body: (_) @body) @class
((module name: (_) @name) @interface (#set! trait "partial"))
(module body: (_) @body) @interface
((call !receiver method: (_) @_method arguments: (argument_list [(constant) (scope_resolution)] @base)) @mixin (#eq? @_method "include"))
((call !receiver method: (_) @_method arguments: (argument_list (simple_symbol) @attribute)) (#any-of? @_method "attr_reader" "attr_accessor"))
((call !receiver method: (_) @name arguments: (argument_list . (string . (string_content) @value .))) @require (#any-of? @name "require" "require_relative"))

(method name: (_) @name) @function
((singleton_method name: (_) @name) @function (#set! trait "static"))
[(method body: (_) @body) (singleton_method body: (_) @body)] @function
(singleton_class) @singleton
((method name: (_) @_name) @function (#eq? @_name "initialize") (#set! trait "constructor"))
[(method_parameters (identifier) @parameter) (block_parameters (identifier) @parameter) (lambda_parameters (identifier) @parameter) (destructured_parameter (identifier) @parameter)]
[(optional_parameter name: (_) @name) (keyword_parameter name: (_) @name) (splat_parameter name: (_) @name) (hash_splat_parameter name: (_) @name) (block_parameter name: (_) @name)] @parameter

((assignment left: (constant) @name right: (_) @value) @variable (#set! trait "constant"))
[(assignment left: (instance_variable) @name right: (_) @value) (operator_assignment left: (instance_variable) @name right: (_) @value)] @field
(left_assignment_list (instance_variable) @field @name)
(assignment left: (identifier) @name right: (_) @value) @assignment
(operator_assignment left: (identifier) @name) @assignment
[(left_assignment_list (identifier) @assignment) (rest_assignment (identifier) @assignment) (destructured_left_assignment (identifier) @assignment) (exception_variable (identifier) @assignment) (for pattern: (identifier) @assignment)]
[(in_clause pattern: (identifier) @assignment) (array_pattern (identifier) @assignment) (find_pattern (identifier) @assignment) (keyword_pattern value: (identifier) @assignment) (as_pattern name: (identifier) @assignment)]

[(block) (do_block) (lambda)] @lambda
((call method: (_) @_method block: (_) @lambda) (#match? @_method "^((instance|class|module)_(eval|exec)|define_method|new)$") (#set! trait "rebinding"))
((do_block (body_statement [(method) (singleton_method)])) @lambda (#set! trait "rebinding"))

(call method: (_) @name) @call
(call receiver: (_) @owner method: (_)) @call
((call receiver: (_) @owner method: (_) @_method arguments: (argument_list . [(identifier) (call) (instance_variable) (element_reference) (splat_argument)]) @computed_method) (#any-of? @_method "send" "public_send" "__send__" "method" "public_method" "instance_method"))
((assignment left: (call) @call) (#set! trait "setter"))
(scope_resolution scope: (_) @owner name: (constant) @name) @member
(parenthesized_statements . (_) @value .) @same
[(identifier) (super)] @word
[(constant) (instance_variable)] @identifier
