//! Offsets are 64 bits wide only past 2^32 entries. These tests widen them on small matrices, to reach that code.

use crate::algebra::{Minus, Pair, Plus, Semiring, Times, Type};
use crate::graph::Workload;
use crate::storage::{Core, Pattern};
use crate::{Backend, Engine, Matrix};

fn widened<T>(matrix: &Matrix<T>) -> Matrix<T> {
    let storage = matrix.storage().unwrap();
    let (core, pattern) = (&storage.core, storage.core.pattern().unwrap());
    let pattern = Pattern { offsets: pattern.offsets.cast(Type::U64).unwrap(), ..pattern.clone() };
    Matrix::wrap(storage.with_core(Core::compressed(core.width, pattern, core.values.clone())))
}

#[test]
fn wide_offsets_give_what_narrow_ones_do() {
    let cpu = Engine::builder().backend(Backend::Cpu).build().unwrap();
    let gpu = Engine::builder().backend(Backend::Gpu).build();
    if let Err(missing) = &gpu {
        assert!(std::env::var_os("MASKMUL_REQUIRE_GPU").is_none_or(|value| value != "1"), "{missing}");
        std::io::Write::write_all(&mut std::io::stderr(), b"SKIPPED: wide offsets on the GPU: there is none\n")
            .unwrap();
    }
    for name in ["kron10", "road8"] {
        let narrow = name.parse::<Workload>().unwrap().matrix().unwrap();
        let wide = widened(&narrow);
        for semiring in [Semiring::<f64>::new(Plus, Times), Semiring::new(Plus, Pair), Semiring::new(Plus, Minus)] {
            let results = |a: &Matrix<f64>, b: &Matrix<f64>, engine: &Engine| {
                let (product, lower) = (a.mxm(b, semiring).mask(a.values()), a.oriented_by_degree(engine).unwrap());
                let rows: Vec<_> = product.reduce_rows(Plus).eval(engine).unwrap().iter().unwrap().collect();
                (
                    product.eval(engine).unwrap().to_triples().unwrap(),
                    product.reduce(Plus, engine).unwrap(),
                    rows,
                    lower.entries(),
                    lower.union(lower.mxm(b, semiring), Minus).largest(5).eval(engine).unwrap().to_triples().unwrap(),
                )
            };
            let want = results(&narrow, &narrow, &cpu);
            for engine in [&cpu].into_iter().chain(&gpu) {
                assert!(
                    [wide.t(), wide.clone(), narrow.t()].iter().all(|b| results(&wide, b, engine) == want),
                    "{name} {semiring} {engine:?}"
                );
            }
        }
        let counts = narrow.mxm(&narrow, Semiring::<u32>::new(Plus, Pair)).mask(narrow.structure()).eval(&cpu).unwrap();
        for engine in [&cpu].into_iter().chain(&gpu) {
            assert!(graph_results(&widened(&counts), engine) == graph_results(&counts, engine), "{name} {engine:?}");
        }
    }
}

/// What the graph operations make of the numbers of triangles on a graph's edges.
fn graph_results(counts: &Matrix<u32>, engine: &Engine) -> impl PartialEq + use<> {
    let sources = Vec::from_iter(counts.iter().unwrap().map(|(row, _, _)| row).take(2));
    (
        counts.peel_edges(0..3).eval(engine).unwrap().remaining.to_triples().unwrap(),
        counts.core_numbers(engine).unwrap().to_dense(0).unwrap(),
        counts.path_dependencies(&sources).eval(engine).unwrap().to_dense(0.0).unwrap(),
    )
}
