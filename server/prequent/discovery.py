"""Find the parts that register themselves, so that no list of them is kept by hand."""

import importlib
import pkgutil
from types import ModuleType


def import_all(package: ModuleType) -> None:
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{module.name}")
