//! A product shaped for each bucket, on each back end that this machine has: `cargo bench --bench buckets`.
#![allow(missing_docs)]

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use maskmul::algebra::{Pair, Plus, Semiring, Times};
use maskmul::{Backend, Engine, Format, Matrix};

/// `rows` rows of `length` entries spread over `width` columns.
fn spread(rows: u64, length: u64, width: u64) -> Matrix<f32> {
    let gap = width / length;
    let entry = |k: u64| {
        (k / length, k % length * gap + (k.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40) % gap.min(4), (k % 7) as f32)
    };
    let matrix = Matrix::from_triples((rows, width), (0..rows * length).map(entry)).unwrap();
    if length == width { matrix } else { matrix.to_format(Format::Sparse).unwrap() }
}

fn buckets(criterion: &mut Criterion) {
    // The GPU's bucket and the CPU's; rows and length of A, then of B; their width; mask entries in a row.
    let cases = [
        ("thread merge, tiny", "registers, tiny", (1 << 18, 3), (1 << 18, 3), 1 << 12, 3),
        ("thread merge", "registers", (1 << 16, 16), (1 << 16, 16), 1 << 12, 16),
        ("warp hash", "resident bitmap, short", (1 << 12, 256), (1 << 12, 64), 1 << 12, 32),
        ("warp search", "gallop", (1 << 9, 1 << 13), (1 << 14, 16), 1 << 16, 1),
        ("warp search, long", "block merge", (1 << 9, 1 << 13), (1 << 13, 512), 1 << 16, 1),
        ("block bitmap", "resident bitmap", (1 << 8, 1 << 12), (1 << 12, 256), 1 << 16, 256),
        ("block hash", "resident bitmap, wide", (1 << 8, 1 << 11), (1 << 12, 256), 1 << 20, 256),
        ("wide bitmap", "resident bitmap, long", (1 << 5, 1 << 16), (1 << 12, 256), 1 << 20, 2048),
        ("wide hash", "resident bitmap, widest", (1 << 7, 1 << 13), (1 << 12, 256), 1 << 22, 512),
        ("split", "resident bitmap, longest", (4, 1 << 19), (4, 1 << 19), 1 << 21, 4),
        ("short sparse-dense", "sparse-dense, short", (1 << 14, 8), (1 << 10, 1 << 10), 1 << 10, 16),
        ("long sparse-dense", "sparse-dense, long", (1 << 12, 128), (1 << 10, 1 << 10), 1 << 10, 16),
        ("dense-dense", "dense-dense", (1 << 14, 64), (1 << 14, 64), 64, 16),
    ];
    for backend in [Backend::Cpu, Backend::Gpu] {
        let Ok(engine) = Engine::builder().backend(backend).build().inspect_err(|why| eprintln!("SKIPPED: {why}"))
        else {
            continue;
        };
        let mut group = criterion.benchmark_group(backend.to_string());
        for (on_gpu, on_cpu, a, b, width, per_row) in cases {
            let (mask, a, b) = (spread(a.0, per_row, b.0), spread(a.0, a.1, width), spread(b.0, b.1, width));
            let (mask, name) =
                (mask.to_format(Format::Sparse).unwrap(), if backend == Backend::Gpu { on_gpu } else { on_cpu });
            group.sample_size(10).throughput(Throughput::Elements(mask.entries()));
            for ring in [Semiring::<f32>::new(Plus, Pair), Semiring::new(Plus, Times)] {
                let product = a.mxm(b.t(), ring).mask(mask.structure());
                group.bench_function(format!("{name}/{ring}"), |bencher| {
                    bencher.iter(|| product.eval(&engine).unwrap())
                });
            }
        }
        group.finish();
    }
}

criterion_group!(benches, buckets);
criterion_main!(benches);
