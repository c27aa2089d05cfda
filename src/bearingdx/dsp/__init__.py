"""Pure functions on arrays, with time on the last axis."""
