"""Runs a cluster of two one-core nodes on loopback, and prints its address. `conftest.py` sets its environment."""

import threading

from ray.cluster_utils import Cluster

cluster = Cluster()
for _ in range(2):
    cluster.add_node(node_ip_address="127.0.0.1", num_cpus=1, resources={"TPU": 0}, include_dashboard=False)
print("address", cluster.address, flush=True)
threading.Event().wait()
