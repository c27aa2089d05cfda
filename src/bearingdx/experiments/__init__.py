"""The papers' experiments, as data for one runner."""
