-- Hooks look at every rule before each of an agent's steps.
CREATE INDEX rules_by_namespace ON notes (namespace) WHERE kind = 'rule';
