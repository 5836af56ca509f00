"""Rallypoint beside stable-baselines3, SBX and PyTorch. `python -m benchmarks.peers --help` says how to run it."""
