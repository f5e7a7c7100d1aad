"""Profiles each batch, and judges it by the profiles of earlier ones."""
