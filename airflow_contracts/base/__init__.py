"""What every layer uses: errors, the report, source specs, locations and the clock."""
