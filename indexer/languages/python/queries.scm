(block) @block
[(conditional_expression) (boolean_operator)] @branch
(decorated_definition) @decorated
(function_definition) @function
(class_definition) @class
(lambda) @lambda
[(list_comprehension) (set_comprehension) (dictionary_comprehension) (generator_expression)] @comprehension

(import_statement) @import
(import_from_statement) @import_from
[(global_statement) (nonlocal_statement)] @outer_names

(assignment) @assignment
(augmented_assignment) @augmented
(type_alias_statement) @type_alias
(named_expression) @walrus
(for_statement) @for
(with_item) @with
(except_clause) @except
(case_clause) @case
[(if_statement) (elif_clause) (while_statement)] @test
(assert_statement) @assert
(return_statement) @return
(yield) @yield

(call) @call
(attribute) @attribute
(primary_expression/identifier) @identifier
