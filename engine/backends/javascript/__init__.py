"""The JavaScript back end: a printer for the IR, and the modules that run its output in a browser or on Node.js."""
