"""Prints the IR as LLVM assembly, and runs it as machine code."""
