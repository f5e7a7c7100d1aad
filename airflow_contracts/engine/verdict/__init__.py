"""From what the reader and the engine found to the report's rules and verdict."""
