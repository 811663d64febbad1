"""The precise pass for C and C++."""
