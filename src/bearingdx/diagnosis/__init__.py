"""Recordings to verdicts: one at a time, by the thousand, over months, or as they stream in."""
