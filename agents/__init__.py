"""Learning agents, their networks, and scripted players."""
