"""One module for each map, with `set_up` for a new episode and `update` for the end of each loop."""
