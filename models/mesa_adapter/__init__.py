"""Implements Mesa's clock, agent sets, data collector and spaces on top of a population's arrays."""
