"""The built-in scenarios. Each module here names its own in a dict, `SCENARIOS`."""

import importlib
import pkgutil

from armwise_lab.simulate.case import Scenario


def built_in() -> dict[str, Scenario]:
    modules = [importlib.import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__)]
    return dict(sorted(pair for module in modules for pair in getattr(module, "SCENARIOS", {}).items()))
