"""The schemes that Foveate knows by name."""

from collections.abc import Iterable
from dataclasses import dataclass

from foveate.configs.errors import InputError, suggest
from foveate.configs.schema import Config, PlacementConfig, ProcessorName
from foveate.sim.core.workload import Task
from foveate.sim.schemes.full_resolution import FullResolution
from foveate.sim.schemes.memory_subsampling import MemorySubsampling
from foveate.sim.schemes.readout import Readout
from foveate.sim.schemes.saliency_sampling import SaliencySampling


@dataclass(frozen=True)
class Scheme:
    """A design to compare: a readout, and the processor that runs ESNet unless the config places it."""

    name: str
    readout: Readout
    processor: ProcessorName

    def tasks(self, placement: PlacementConfig) -> dict[Task, ProcessorName]:
        """The networks that the scheme runs, each with its processor."""
        processors: dict[Task, ProcessorName] = {
            "gaze": placement.gaze or self.processor,
            "saliency": placement.saliency or self.processor,
            "segment_sample": placement.segmentation,
            "segment_frame": placement.segmentation,
        }
        return {"gaze": processors["gaze"], **{task: processors[task] for task in self.readout.tasks}}


SCHEMES = {
    scheme.name: scheme
    for scheme in (
        Scheme("fr+gpu", FullResolution(), "gpu"),
        Scheme("sub+gpu", MemorySubsampling(), "gpu"),
        Scheme("sub+npu", MemorySubsampling(), "npu"),
        Scheme("sub+acc", MemorySubsampling(), "acc"),
        Scheme("sbs+gpu", SaliencySampling(), "gpu"),
        Scheme("sbs+npu", SaliencySampling(), "npu"),
        Scheme("solo", SaliencySampling(), "acc"),
    )
}


def schemes_named(names: Iterable[str] | None, where: str = "schemes") -> list[Scheme]:
    """The named schemes, each once, or all of them for `None`. One string may list several, with commas."""
    if names is None:
        return list(SCHEMES.values())
    listed = [names] if isinstance(names, str) else names
    words = dict.fromkeys(word.strip().lower() for name in listed for word in str(name).split(","))
    for word in words or [""]:
        if word not in SCHEMES:
            raise InputError(f"{where}: unknown scheme {word!r}; {suggest(word, SCHEMES)}")
    return [SCHEMES[word] for word in words]


def first_scheme(config: Config) -> Scheme:
    """The scheme of a command that takes only one: the first that the config lists, or else `solo`."""
    return schemes_named(config.schemes or ["solo"])[0]
