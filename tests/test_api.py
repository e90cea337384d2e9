"""The public API is exactly what `docs/api.md` lists. `tests/released` holds that it only grows."""

import inspect
import re
from pathlib import Path

from foveate import analysis, configs, sim

API_PAGE = (Path(__file__).parents[1] / "docs/api.md").read_text()


def plain_signature(function):
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))


def test_the_docs_list_every_public_name_with_its_signature_and_no_other():
    public = {
        name: getattr(package, name) for package in (analysis, configs, sim) for name in package.__all__
    }
    signatures = {
        name + (plain_signature(value) if inspect.isfunction(value) else "") for name, value in public.items()
    }
    assert set(re.findall(r"^\| `(.+?)` \|", API_PAGE, re.MULTILINE)) == signatures


def test_the_documented_example_runs(capsys):
    (code,) = re.findall(r"```python\n(.*?)```", API_PAGE, re.DOTALL)
    exec(code, {})
    latencies = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()]
    assert len(latencies) == 3
    assert latencies == sorted(set(latencies), reverse=True)
