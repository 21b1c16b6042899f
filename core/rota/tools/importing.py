"""Importing an SDK takes seconds, which an event loop that keeps leases cannot spare."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Any

# One thread, since two that enter an import cycle from different ends see half-made modules.
_importer = ThreadPoolExecutor(1, "import")
_modules: dict[str, Any] = {}


async def imported(name: str) -> Any:
    if name not in _modules:
        _modules[name] = await off_the_loop(import_module, name)
    return _modules[name]


async def off_the_loop[T](importing: Callable[..., T], *arguments: Any) -> T:
    return await asyncio.get_running_loop().run_in_executor(_importer, importing, *arguments)
