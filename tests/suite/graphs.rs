//! Triangles of real graphs, and the benchmark graphs.

use maskmul::Matrix;
use maskmul::graph::{Graph, Workload};

use crate::support::{engines, expected};

#[test]
fn real_graphs_have_their_published_triangles() {
    for (path, row) in expected("graphs") {
        let graph = Graph::read(&path).unwrap();
        for engine in engines() {
            let found =
                [graph.vertices(), graph.edges(), graph.triangles(engine).unwrap()].map(|count| count.to_string());
            assert_eq!(
                found,
                ["vertices", "edges", "triangles"].map(|name| row[name].clone()),
                "{path:?} on {engine:?}"
            );
        }
    }
}

#[test]
fn loops_repeats_directions_and_huge_ids_change_nothing() {
    let (far, last) = (1 << 40, u64::MAX);
    let graph = Graph::from_edges(&[7, far, last, last, 7, 3, 3], &[far, last, 7, far, 7, 3, 7]).unwrap();
    let hypersparse =
        Graph::from_matrix(&Matrix::from_triples((1 << 50, 1 << 50), [(7, far, 0), (far, 9, 0), (7, 9, 0)]).unwrap())
            .unwrap();
    for engine in engines() {
        assert_eq!((graph.vertices(), graph.edges(), graph.triangles(engine).unwrap()), (4, 4, 1));
        assert_eq!((hypersparse.edges(), hypersparse.triangles(engine).unwrap()), (3, 1));
        assert_eq!(Graph::from_edges(&[], &[]).unwrap().triangles(engine).unwrap(), 0);
    }
}

/// The figures come from the NumPy generator that the peers were measured with.
#[test]
fn workloads_are_the_peers_graphs() {
    let fingerprint = |matrix: Matrix<f64>| {
        (matrix.entries(), matrix.iter().unwrap().map(|(i, j, x)| (i * i + 3 * j) * x as u64).sum::<u64>())
    };
    let cases = [
        ("kron10", 0, (21056, 31832692078), (10528, 27111487898)),
        ("kron9", 5, (9522, 3845226010), (4761, 2873970603)),
        ("urand9", 1, (15840, 5552189940), (7920, 1755606236)),
        ("mesh10", 0, (26624, 37298708480), (13312, 16300905134)),
        ("mesh2", 0, (12, 444), (6, 216)),
        ("road11", 2, (5904, 33551160106), (2952, 13314964076)),
        ("collab13", 0, (203524, 14599644096252), (101762, 14316735778814)),
        ("collab6", 3, (3204, 17617680), (1602, 6104198)),
    ];
    for (name, seed, symmetric, oriented) in cases {
        let workload = name.parse::<Workload>().unwrap().seed(seed);
        assert_eq!(
            [workload.matrix(), workload.oriented()].map(|matrix| fingerprint(matrix.unwrap())),
            [symmetric, oriented],
            "{name}"
        );
    }
}
