"""Finds files on any storage, and reads each format."""
