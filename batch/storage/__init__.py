"""The output directory of a run or a sweep: the SQLite store, its metadata and the exported tables."""
