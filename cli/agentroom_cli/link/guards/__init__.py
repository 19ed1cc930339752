"""The three guards that enforce leases, and the handover of files from one agent to the next."""
