"""The pages. They read the store, and change nothing."""
