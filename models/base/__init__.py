"""The base classes of all models and their presenters."""
