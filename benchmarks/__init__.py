"""How fast the gate is, and in how much memory. See docs/performance.md."""
