"""The parts that a resolver is composed of. interfaces.py states what each offers the others."""
