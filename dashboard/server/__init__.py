"""The HTTP server, the Solara page and the thread of each tab."""
