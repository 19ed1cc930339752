"""The link's side of the hub: the websocket, a replica of the room, and calls that wait to be sent."""
