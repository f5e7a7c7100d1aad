"""Makes one document, which stands alone, of a contract's files, its types and an environment's overrides."""
