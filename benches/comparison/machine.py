"""Names the processor that a figure comes from."""

import os
import platform
import re
from pathlib import Path

from .programs import Report, run_json
from .settings import Settings, Skipped


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cpu_field(name: str) -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(rf"^{name}\s*: (.*)", info.read_text(), re.MULTILINE) if info.exists() else None
    return found[1] if found else ""


def cpu_model() -> str:
    return cpu_field("model name") or platform.processor() or platform.machine()


def devices(settings: Settings) -> Report:
    return run_json([settings.maskmul, "devices", "--threads", settings.threads, "--json"])


def has_avx512(settings: Settings) -> bool:
    return "avx512" in devices(settings)["cpu"]


def description(settings: Settings) -> str:
    found = devices(settings)
    family = f" (family {cpu_field('cpu family')})" if cpu_field("cpu family") else ""
    gpu = found["gpu"] if found["gpu_usable"] else "none"
    return f"CPU: {cpu_model()}{family}, {found['cpu']}. GPU: {gpu}. Times are in milliseconds."


def processor(settings: Settings) -> str:
    """The short name that the tables use, and by which recorded times are looked up: `H200`, or `16 Xeon cores`."""
    if settings.backend == "gpu":
        found = devices(settings)
        if not found["gpu_usable"]:
            raise Skipped("there is no usable GPU; `maskmul devices` says why")
        model: str = found["gpu"].partition(",")[0]
        card = re.search(r"\bH[12]00\b", model)
        return card[0] if card else model
    brand = re.search(r"EPYC|Xeon|Ryzen", cpu_model())
    return f"{settings.threads} {brand[0] if brand else cpu_model()} core{'s' * (settings.threads > 1)}"
