"""What signals may look up about other facts: keyed tables, in memory or on disk."""
