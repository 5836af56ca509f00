"""The mechanics that all maps share, compiled by Numba.

Nearly every function takes `game`, one record of `state.GAME`, and `units`, that game's row of `state.UNIT` records.
Distances are world units with y upward, and times are game loops.
"""
