"""Who works on what: tasks, file leases, and handovers of files between agents."""
