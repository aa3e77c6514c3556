"""The model that runs any game file."""
