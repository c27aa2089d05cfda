"""Bearings as machines: geometry, simulated faults, fault evidence and vibration levels."""
