(attribute_item) @attribute
(use_declaration) @use
(extern_crate_declaration) @extern_crate
(mod_item) @module

[(struct_item) (union_item) (enum_item) (trait_item)] @type
(enum_variant) @variant
(impl_item) @impl
[(type_item) (associated_type)] @alias
[(function_item) (function_signature_item)] @function
[(const_item) (static_item)] @constant
(macro_definition) @macro

(block) @block
(closure_expression) @closure
(let_declaration) @let
[(if_expression) (while_expression)] @conditional
(let_condition) @let_condition
(for_expression) @for
(match_expression) @match
(match_arm) @match_arm

(call_expression) @call
(macro_invocation) @macro_call
(macro_rule right: (token_tree) @macro_body)
(struct_expression) @struct_literal
(field_expression) @field_access
[(scoped_identifier) (scoped_type_identifier)] @path
(_expression/identifier) @identifier
(shorthand_field_initializer (identifier) @identifier)
(type_identifier) @type_name
