"""Snapshots over time: their order, their indicators, the baseline, and the state that follows."""
