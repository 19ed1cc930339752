"""`agentroom demo`: a throw-away room in which a crew of scripted agents works on a real runner."""
