"""Dual-process players on a network (Mastrandrea, Boncinelli and Bilancini, arXiv:2306.11376)."""
