"""One module per signal. Each judges facts, looks up others by key, and yields hits."""
