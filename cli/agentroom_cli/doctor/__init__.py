"""The checks behind `agentroom doctor`."""
