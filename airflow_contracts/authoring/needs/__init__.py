"""Whether contracts meet their consumers' needs, and whether a change breaks one."""
