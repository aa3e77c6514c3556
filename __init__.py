"""A laboratory for how cooperation emerges among learning players."""
