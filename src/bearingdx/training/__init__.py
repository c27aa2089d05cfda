"""Fitting, testing and adapting models."""
