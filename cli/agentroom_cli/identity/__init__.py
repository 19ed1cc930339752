"""Who this machine is at a hub: the person's seats and each clone's agents."""
