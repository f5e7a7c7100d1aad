"""Decides who gets which alert, and words it. The provider sends it."""
