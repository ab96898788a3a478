"""One module per signal. A detector looks at facts beside the ledger and yields hits."""
