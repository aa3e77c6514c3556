"""A population's arrays, and the kernel calls that execute its rounds."""
