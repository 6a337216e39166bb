"""Where operations run."""

import functools
import importlib.util
import os
from pathlib import Path
from typing import Literal

from maskmul import _native


class Engine:
    """The settings and the resources that operations run with. Make one and share it, between threads too.

    Every call that computes takes an `engine`. Without one it uses a default engine, which is made on first use.

    `backend="auto"` uses the GPU when there is one and the work pays for it. `"gpu"` never falls back to the CPU.
    `threads` are the CPU's, by default one for each core. `gpu` is the number of the card, and `memory_limit` the most
    bytes to allocate on it.
    """

    def __init__(
        self,
        backend: Literal["auto", "cpu", "gpu"] = "auto",
        *,
        threads: int | None = None,
        gpu: int | None = None,
        memory_limit: int | None = None,
    ) -> None:
        self._native = _native.Engine(backend, threads, gpu, memory_limit)

    @property
    def last_backend(self) -> str:
        """Where the latest operation ran: `"cpu"` or `"gpu"`."""
        return self._native.last_backend()

    @staticmethod
    def compiler_version() -> tuple[int, int]:
        """The version of the NVRTC that compiles the GPU's kernels. If there is none, the error says how to get it."""
        return _native.Engine.compiler_version()


@functools.cache
def _default_engine() -> _native.Engine:
    return Engine()._native


def native_engine(engine: Engine | None) -> _native.Engine:
    return _default_engine() if engine is None else engine._native


def _use_nvidia_wheels() -> None:
    """Has the engine look for NVRTC and cuBLAS where this interpreter's NVIDIA packages are."""
    spec = importlib.util.find_spec("nvidia")
    for folder in (spec and spec.submodule_search_locations) or []:
        _native.add_library_folder(Path(folder).parent)


_use_nvidia_wheels()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_native.note_fork)
