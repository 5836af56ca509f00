"""StarCraft II's minigames: one interface, played by the simulator or by the real game."""
