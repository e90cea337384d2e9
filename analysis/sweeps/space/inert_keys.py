"""Swept keys that can change no result of their sweep."""

from collections.abc import Iterable

_DETECTOR = ("workload.saccade_weights", "workload.field_of_view_deg")
_PRIOR = ("workload.sampler.prior_peak", "workload.sampler.prior_width")


def inert_key_warnings(
    keys: Iterable[str],
    *,
    video: bool,
    memory: bool,
    scored: bool,
    saliency: set[object],
    saccades: set[object],
    gaze_errors: set[object],
) -> list[str]:
    """A warning for each such key. The last three arguments are the values that those settings take."""

    def reason(key: str) -> str | None:
        if key == "workload.gaze_weights":
            return "a sweep takes its gaze from `scenes`, not from eye images"
        if key == "workload.field_of_view_deg" and scored and gaze_errors != {0}:
            return None
        if key == "workload.gaze_error_deg" and not scored:
            return f"it needs scenes.{'masks' if video else 'annotations'}"
        if not memory and key.startswith(("memory.", "radio.")):
            return "the visual memory needs memory.enabled: true, and no scenes.video"
        if not video and (key.startswith("stream.") or key in _DETECTOR):
            return "it needs scenes.video"
        if key in _DETECTOR and True not in saccades:
            return "it needs stream.saccades: true"
        if video and key == "workload.fps":
            return "a stream runs at its video's rate"
        if key == "workload.weights" and not scored and "trained" not in saliency:
            return f"it needs scenes.{'masks' if video else 'annotations'}, or trained saliency"
        if key in _PRIOR and "prior" not in saliency:
            return "the saliency is trained"
        return None

    return [f"Sweeping {key} changes nothing here: {why}." for key in keys if (why := reason(key))]
