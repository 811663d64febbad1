"""Completion in a shell: a script for each shell, and the candidates that they all ask for."""
