"""The job types: what each is asked (its params) and what it answers (its result)."""

import importlib
import pkgutil

# Importing a module declares its types, so a new one needs no entry here.
for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
