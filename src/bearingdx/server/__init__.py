"""A small HTTP server over the library."""
