(function_definition name: (_) @name body: (_) @body) @function
(program (variable_assignment name: (variable_name) @name) @setting)
(program (declaration_command (variable_assignment name: (variable_name) @name) @setting) @whole)
(variable_assignment value: (_) @body) @setting
((declaration_command . _ @_word [(variable_name) @local (variable_assignment name: (variable_name) @local)]) (#any-of? @_word "local" "declare" "typeset"))
((command name: (command_name) @_command . argument: (_) @source) (#any-of? @_command "source" "."))
(command name: (command_name (word) @name)) @call
[(simple_expansion (variable_name) @identifier) (expansion (variable_name) @identifier)]
