"""The two papers: their experiments, figures and claims, and the report on them."""
