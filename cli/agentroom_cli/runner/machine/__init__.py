"""What a runner has on its machine: processes, ports, hosts and their adapters, and a local hub."""
