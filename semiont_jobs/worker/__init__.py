"""What surrounds an attempt: the claim, the lease, commits, events and upkeep."""
