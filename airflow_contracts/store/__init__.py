"""The only writer. See docs/store.md for the layout."""
