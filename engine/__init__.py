"""From rules to compiled loops over a population's arrays. Knows nothing of Mesa."""
