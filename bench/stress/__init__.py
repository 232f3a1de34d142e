"""A mixed load of well-behaved and ill-behaved callers, against a server with a memory budget."""
