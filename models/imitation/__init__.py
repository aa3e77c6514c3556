"""Imitators: the baseline for the Q-learners."""
