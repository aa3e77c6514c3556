"""The compiler front end, which builds a `Game` (rules, operands, schedule and IR) from a game file."""
