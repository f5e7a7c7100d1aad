"""Sensors wait for a promise to be kept."""
