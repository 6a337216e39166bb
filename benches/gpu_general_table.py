#!/usr/bin/env python3
"""Prints the GPU's table of masked products with no symmetry, as docs/performance.md has it.

`--peers` is the folder with products.py, which makes the cases. FOLDER receives 30 GB of inputs. With seed 0, a case
whose checksum is wrong stops the script.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import scipy.sparse
from gpu_table import GRAPHS, H100, H200
from jobs import geometric_mean, print_row, run_json
from products_table import make_case

LARGE = ["kron20", "urand22", "mesh22", "road24", "collab20"]
SMALL = ["kron18", "urand20", "mesh21", "road22", "collab18"]
JOBS = {"distinct": LARGE, "thinned": LARGE, "directed": SMALL, "unrelated": SMALL}

# The entries and the sum of each case with seed 0.
CHECKSUMS = {
    "distinct:kron20": (27394676, 40660052196),
    "distinct:urand22": (32788, 523926),
    "distinct:mesh22": (109051904, 17715626449),
    "distinct:road24": (4479914, 79073333),
    "distinct:collab20": (26821092, 12321107059),
    "thinned:kron20": (27077741, 39451357290),
    "thinned:urand22": (31760, 507337),
    "thinned:mesh22": (107961737, 17189133273),
    "thinned:road24": (4355569, 76720859),
    "thinned:collab20": (26550541, 11954964201),
    "directed:kron18": (2947140, 994134107),
    "directed:urand20": (4142, 67057),
    "directed:mesh21": (24993052, 1107153013),
    "directed:road22": (150661, 2465630),
    "directed:collab18": (2763126, 386156574),
    "unrelated:kron18": (16079, 375948),
    "unrelated:urand20": (32605, 522331),
    "unrelated:mesh21": (54525952, 8857278421),
    "unrelated:road22": (1118566, 19725912),
    "unrelated:collab18": (798602, 27643164),
}


def thin(source: Path, target: Path, stream: int) -> None:
    """Saves a matrix without a random hundredth of its entries."""
    matrix = scipy.sparse.csr_array(scipy.sparse.load_npz(source))
    matrix.data[np.random.default_rng(stream).integers(100, size=matrix.nnz, dtype=np.uint8) == 0] = 0
    matrix.eliminate_zeros()
    scipy.sparse.save_npz(target, matrix, compressed=False)


def make(peers: Path, folder: Path, job: str, graph: str, seed: int) -> list[str]:
    """The arguments of a case. `thinned` is `distinct` with other entries dropped from each of its three matrices."""
    if job != "thinned":
        return make_case(peers, folder, f"{job}:{graph}", seed)
    arguments = make_case(peers, folder, f"distinct:{graph}", seed)
    for place, word in enumerate(arguments):
        if word.endswith(".npz"):
            target = Path(word).with_suffix(".thinned.npz")
            if not target.exists():
                thin(Path(word), target, place)
            arguments[place] = str(target)
    return arguments


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maskmul", help="the binary")
    parser.add_argument("folder", type=Path, help="where inputs are kept")
    parser.add_argument("jobs", nargs="*", default=list(JOBS), help=", ".join(JOBS))
    parser.add_argument("--peers", type=Path, default=Path("shared/peers"))
    parser.add_argument("--graphs", type=lambda names: names.split(","), help="others, such as kron19,mesh20")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_intermixed_args()
    card = run_json([args.maskmul, "devices", "--json"])["gpu"]
    # The peer's time does not depend on the values, so that of the weighted job stands for `distinct`.
    weighted = H100["weighted"] if "H100" in card else H200["weighted"] if "H200" in card else []
    peer = dict(zip(GRAPHS, weighted, strict=False))

    print(card, end="\n\n")
    print_row(["Case", "Entries", "Sum", "Time, ms", "Peak MB"], header=True)
    for job in args.jobs:
        graphs = args.graphs or JOBS[job]
        with ProcessPoolExecutor(len(graphs)) as pool:
            cases = [pool.submit(make, args.peers, args.folder, job, graph, args.seed) for graph in graphs]
        ratios = []
        for graph, case in zip(graphs, cases, strict=True):
            name = f"{job}:{graph}"
            report = run_json([args.maskmul, *case.result(), "--backend", "gpu", "--repeat", "5", "--json"])
            checksum = (report["entries"], int(report["sum"]))
            if args.seed == 0 and checksum != CHECKSUMS.get(name, checksum):
                raise SystemExit(f"{name} is wrong: {report}")
            time = f"{report['seconds'] * 1e3:.3g}"
            if job == "distinct" and peer.get(graph):
                ratios.append(peer[graph] / report["seconds"] / 1e3)
                time += f" ({ratios[-1]:.3g}x)"
            print_row([name, *checksum, time, report["peak_gpu_bytes"] // 10**6])
        if ratios:
            print_row([f"{job}, mean", "", "", f"**{geometric_mean(ratios):.3g}x**", ""])


if __name__ == "__main__":
    main()
