"""A hash of everything that a sweep's rows depend on. Constraints and objectives are not among it."""

import hashlib
from importlib.metadata import version

from foveate.analysis.code_digest import networks_digest, simulator_digest
from foveate.analysis.sweeps.chunks import chunk_points
from foveate.analysis.sweeps.shared_work import follow
from foveate.analysis.sweeps.spec import Sweep
from foveate.analysis.workload import own_network_recipes
from foveate.hw.graph import Graph


def fingerprint(sweep: Sweep) -> str:
    base, sample = sweep.space.base, sweep.points.sample
    settings = [(key, value) for key, value in sorted(base.values.items()) if key not in sweep.space.keys]
    # A user's network can change under the same name, so it is known by its graph.
    own = follow(own_network_recipes(base.values, [*settings, *sweep.points.listed_values()])).values()
    parts = (
        settings,
        sweep.space.profiles,
        sweep.points,
        sample and [version("numpy"), version("scipy")],
        sweep.schemes,
        sweep.scenes.scenes,
        chunk_points(sweep),
        [made.digest if isinstance(made, Graph) else str(made) for made in own],
        simulator_digest(),
        networks_digest(),
    )
    return hashlib.sha256(repr(parts).encode()).hexdigest()
