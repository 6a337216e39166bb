#!/usr/bin/env python3
"""Gives the real NVRTC the kernels that the emulator was asked for, which it keeps in MASKMUL_EMULATOR_SOURCES.

It needs `pip install nvidia-cuda-nvrtc`, and no GPU.
"""

import argparse
import ctypes
import importlib.metadata
import random
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path

TEMPLATES = Path(__file__).parents[2] / "jit_templates"
HEADERS = sorted(TEMPLATES.rglob("*.cuh"))


def strings(texts: list[str]) -> "ctypes.Array[ctypes.c_char_p]":
    return (ctypes.c_char_p * len(texts))(*(text.encode() for text in texts))


def compile_kernel(nvrtc: ctypes.CDLL, path: Path, options: list[str]) -> tuple[bool, str]:
    """Whether it compiles, and the log."""
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    texts = strings([header.read_text() for header in HEADERS])
    names = strings([header.relative_to(TEMPLATES).as_posix() for header in HEADERS])
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), path.read_bytes(), path.name.encode(), len(HEADERS), texts, names)
    status = nvrtc.nvrtcCompileProgram(program, len(options), strings(options))
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value + 1)
    nvrtc.nvrtcGetProgramLog(program, log)
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    return status == 0, log.value.decode()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--each", type=int, default=10**6, help="the most sources to take of each template")
    parser.add_argument("--registers", action="store_true", help="print each kernel's registers and spills")
    args = parser.parse_args()
    files = importlib.metadata.files("nvidia-cuda-nvrtc") or []
    libraries = [file for file in files if file.name.startswith(("libnvrtc.so", "libnvrtc-builtins.so"))]
    *_, nvrtc = (ctypes.CDLL(str(file.locate())) for file in sorted(libraries, key=lambda file: file.name))
    by_template: dict[str, list[Path]] = {}
    for path in sorted(args.folder.glob("*.cu")):
        by_template.setdefault(path.name.rpartition("-")[0], []).append(path)
    paths = [path for own in by_template.values() for path in random.Random(1).sample(own, min(len(own), args.each))]

    def check(path: Path, architecture: str) -> bool:
        options = [f"--gpu-architecture={architecture}", "--std=c++17"] + ["--ptxas-options=-v"] * args.registers
        compiles, log = compile_kernel(nvrtc, path, options)
        if args.registers or not compiles:
            print(f"{path} for {architecture}:\n{log}")
        return compiles

    with ThreadPoolExecutor(2) as pool:
        outcomes = list(pool.map(check, paths, cycle(["sm_90"] if args.registers else ["sm_90", "sm_80"])))
    print(f"{sum(outcomes)} of {len(paths)} sources from {len(by_template)} templates compile")
    raise SystemExit(not (outcomes and all(outcomes)))


if __name__ == "__main__":
    main()
