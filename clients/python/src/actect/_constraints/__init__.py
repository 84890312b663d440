"""The constraints of docs/constraints.md, which a client needs in order to delegate."""
