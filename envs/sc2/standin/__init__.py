"""A stand-in for StarCraft II: the simulator behind the game's own protocol, for any PySC2 program to launch."""
