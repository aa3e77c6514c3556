"""The typed intermediate representation (IR). `operations` and `interpreter` define its semantics."""
