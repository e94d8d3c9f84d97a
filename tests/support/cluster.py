"""A real Ray cluster on loopback. Only for use inside a network namespace."""

import os
import socket
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import psutil
from ray.cluster_utils import Cluster


class Machines:
    """The head has no cores. Each other node has a cache of its own, and no model folder."""

    def __init__(self):
        assert not [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))]
        self.folder, self.nodes = Path(os.environ["RAY_TMPDIR"]), {}
        head = {"num_cpus": 0, "include_dashboard": False}
        self._cluster = Cluster(initialize_head=True, head_node_args=head)
        self.address = self._cluster.address

    def add(self, name, cores=2, **labels):
        own = {"LENSFLOW_CACHE": str(self.folder / name), "XDG_DATA_HOME": str(self.folder / name)}
        with patch.dict(os.environ, own, LENSFLOW_MODELS=""):
            labels |= {"name": name}
            self.nodes[name] = self._cluster.add_node(num_cpus=cores, labels=labels)

    def kill(self, name):
        self._cluster.remove_node(self.nodes.pop(name), allow_graceful=False)

    def workers(self, name):
        """The numbers of that node's worker processes."""
        raylet = psutil.Process(self.nodes[name].all_processes["raylet"][0].process.pid)
        found = []
        for child in raylet.children(recursive=True):
            with suppress(psutil.NoSuchProcess):  # it has just ended; zombies too
                if "ray::Worker" in "".join(child.cmdline()):
                    found.append(child.pid)
        return found

    def close(self):
        self._cluster.shutdown()
