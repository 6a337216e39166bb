//! Products shaped to reach each bucket of each back end, against the oracle.

use std::collections::BTreeSet;

use maskmul::algebra::{Minus, Numeric, Plus, Reducer, Semiring, Times};
use maskmul::graph::Workload;
use maskmul::{Backend, Engine, Format, Matrix, Method, Simd};

use crate::oracle::{self, Ring, Triples, sampled_product};
use crate::support::{Burble, Random, cpus, engines, gpu, with_burble};

/// Rows of these lengths, each spread over a range of columns.
fn rows(random: &mut Random, groups: &[(usize, u64, u64)]) -> Vec<Vec<u64>> {
    let specs = groups.iter().flat_map(|&(count, length, span)| std::iter::repeat_n((length, span), count));
    specs.map(|(length, span)| random.spread(length, 0..span)).collect()
}

struct Shape {
    a: Vec<Vec<u64>>,
    b: Vec<Vec<u64>>,
    b_format: Format,
    width: u64,
    mask: Vec<(u64, u64)>,
}

impl Shape {
    /// Each of `long` against each of `short`. Short rows take half their indices from the first long one, so that they
    /// meet it. Rows outside the mask fill the columns, so that those keep their numbers, and lengthen the mask, so
    /// that a warp takes tasks of up to `longest_task`.
    fn new(long: &[(usize, u64, u64)], short: &[(usize, u64, u64)], longest_task: u64) -> Self {
        let mut random = Random(3);
        let (mut a, mut b) = (rows(&mut random, long), rows(&mut random, short));
        for row in &mut b {
            let half = (row.len() as u64 / 2).min(a[0].len() as u64);
            row.extend(random.spread(half, 0..a[0].len() as u64).into_iter().map(|k| a[0][k as usize]));
            row.sort_unstable();
            row.dedup();
        }
        let width = long.iter().chain(short).map(|group| group.2).max().unwrap();
        let mut mask: Vec<_> = (0..a.len() as u64).flat_map(|i| (0..b.len() as u64).map(move |j| (i, j))).collect();
        let side = (16 * longest_task).isqrt() + 1;
        mask.extend((0..side * side).map(|k| (a.len() as u64 + k / side, b.len() as u64 + k % side)));
        for operand in [&mut a, &mut b] {
            operand.extend((0..side).map(|k| vec![k % 5]));
            operand.push(random.spread(width / 16, 0..width));
        }
        Self { a, b, b_format: Format::Sparse, width, mask }
    }

    /// Checks the product with the long rows on the left and then on the right, and returns each engine's burble.
    fn check<T: Numeric>(&self, ring: Ring<T>) -> Vec<(&'static Engine, Burble)> {
        let triples = |rows: &[Vec<u64>]| -> Triples<T> {
            let entry =
                |row: u64, col: u64| (row, col, (((row + col * col) % 11) as i64 / 10 * (1 + col as i64 % 3)).cast());
            rows.iter().zip(0..).flat_map(|(cols, row)| cols.iter().map(move |&col| entry(row, col))).collect()
        };
        let matrix = |triples: &Triples<T>, rows: usize, format| {
            Matrix::from_triples((rows as u64, self.width), triples.iter().copied()).unwrap().to_format(format).unwrap()
        };
        let (a_entries, b_entries) = (triples(&self.a), triples(&self.b));
        let (a, b) =
            (matrix(&a_entries, self.a.len(), Format::Sparse), matrix(&b_entries, self.b.len(), self.b_format));
        let mut swapped: Vec<_> = self.mask.iter().map(|&(i, j)| (j, i)).collect();
        swapped.sort_unstable();
        let mut burbles: Vec<_> = engines().map(|engine| (engine, Burble::default())).collect();
        for ((left, left_entries), (right, right_entries), mask) in
            [((&a, &a_entries), (&b, &b_entries), &self.mask), ((&b, &b_entries), (&a, &a_entries), &swapped)]
        {
            let want = sampled_product(left_entries, right_entries, mask, ring);
            let mask = Matrix::from_triples((left.shape().0, right.shape().0), mask.iter().map(|&(i, j)| (i, j, true)))
                .unwrap();
            let product = left
                .mxm(right.t(), ring.name.parse::<Semiring<T>>().unwrap())
                .method(Method::Dot)
                .mask(mask.to_format(Format::Sparse).unwrap().structure());
            let monoid: Reducer<T> = ring.name.split('_').next().unwrap().parse().unwrap();
            for (engine, burble) in &mut burbles {
                let (result, said) = with_burble(|| product.eval(engine).unwrap());
                assert!(result.to_triples().unwrap() == want, "{} differs:\n{said}", ring.name);
                assert_eq!(
                    Some(product.reduce(monoid, engine).unwrap()),
                    want.iter().map(|entry| entry.2).reduce(ring.add),
                    "{said}"
                );
                burble.0.merge(said.0);
                if engine.backend() == Backend::Gpu {
                    let prepared = product.prepare(engine).unwrap();
                    let run = || prepared.run(left, &right.t(), engine).unwrap().to_triples().unwrap();
                    let (first, (again, said)) = (run(), with_burble(run));
                    assert!(first == want && again == want && !said.ran("phase2"), "{said}");
                }
            }
        }
        burbles
    }

    fn reaches(&self, on_cpu: &[&str], on_gpu: &[&str]) {
        let burbles = [
            self.check(oracle::PLUS_PAIR),
            self.check(oracle::PLUS_MINUS),
            self.check(oracle::LOR_LAND),
            self.check(oracle::ANY_PAIR),
        ];
        for (engine, burble) in burbles.iter().flatten() {
            for bucket in if engine.backend() == Backend::Gpu { on_gpu } else { on_cpu } {
                assert!(reached(burble, bucket), "{bucket} was not reached:\n{burble}");
            }
        }
    }
}

/// A bucket is a launch on the GPU, and a count on the CPU.
fn reached(burble: &Burble, bucket: &str) -> bool {
    burble.ran(bucket) || burble.chose("bucket", bucket)
}

#[test]
fn short_vectors_are_merged_by_one_thread() {
    Shape::new(&[(9, 20, 90), (9, 3, 90)], &[(20, 16, 90), (20, 2, 90)], 0).reaches(&["registers"], &["thread merge"]);
}

/// Each of some rows against `partners` of them. A row has `lengths` of its own, from a range of `width`.
fn square(rows: u64, partners: u64, lengths: impl Fn(u64) -> u64, width: u64) -> Shape {
    let mut random = Random(7);
    let mut draw = |count: u64, limit: u64| {
        let mut drawn = BTreeSet::new();
        while (drawn.len() as u64) < count {
            drawn.insert(random.below(limit));
        }
        Vec::from_iter(drawn)
    };
    let a = (0..rows).map(|row| draw(lengths(row), width)).collect();
    let b = (0..rows).map(|row| draw(lengths(row + 5), width)).collect();
    let mask = (0..rows).flat_map(|i| draw(partners, rows).into_iter().map(move |j| (i, j))).collect();
    Shape { a, b, b_format: Format::Sparse, width, mask }
}

#[test]
fn vectors_of_one_length_are_counted_in_a_table_of_marks() {
    // A few vectors are empty, or of other lengths, or long enough for the second pass.
    let length = |row: u64| match row % 50 {
        0 => 0,
        1 => 3,
        2 => 700,
        3 => 22,
        _ => 13,
    };
    for (engine, burble) in square(300, 40, length, 900).check(oracle::PLUS_PAIR) {
        let has_marks = engine.backend() == Backend::Cpu && engine.simd() != Simd::Avx512;
        assert_eq!(burble.chose("bucket", "marked bytes"), has_marks, "{burble}");
    }
}

#[test]
fn entries_that_share_a_short_vector_share_a_table_if_values_are_read() {
    let shape = square(48, 37, |row| [26, 1, 96, 40, 0, 97, 33, 130, 8, 200, 64][row as usize % 11], 600);
    for (engine, burble) in shape.check(oracle::PLUS_MINUS).into_iter().chain(shape.check(oracle::LOR_LAND)) {
        assert!(engine.backend() == Backend::Cpu || burble.ran("warp table"), "{burble}");
    }
}

#[test]
fn a_mask_whose_dot_products_are_mostly_empty_is_sieved() {
    let Some(engine) = gpu() else { return };
    // The sieve wants 2^14 entries for each multiprocessor.
    let rows = 420 * u64::from(engine.gpu().unwrap().multiprocessors);
    let lengths = |row| match row % 97 {
        0 => 0,
        1 => 300,
        other => 10 + other % 33,
    };
    let shape = square(rows, 40, lengths, 20_000);
    let triples = |rows: &[Vec<u64>]| -> Triples<i64> {
        let entry = |row: u64, col: u64| (row, col, (row + 3 * col) as i64 % 7);
        rows.iter().zip(0..).flat_map(|(cols, row)| cols.iter().map(move |&col| entry(row, col))).collect()
    };
    let (a, b) = (triples(&shape.a), triples(&shape.b));
    let want = sampled_product(&a, &b, &shape.mask, oracle::PLUS_MINUS);
    // With a gap, the rows are hypersparse, and each matrix numbers them in its own way.
    for gap in [1, 1 << 20] {
        let matrix = |entries: &Triples<i64>| {
            Matrix::from_triples((rows * gap, shape.width), entries.iter().map(|&(i, k, x)| (i * gap, k, x))).unwrap()
        };
        let positions = shape.mask.iter().map(|&(i, j)| (i * gap, j * gap, true));
        let mask = Matrix::from_triples((rows * gap, rows * gap), positions).unwrap();
        let product = matrix(&a).mxm(matrix(&b).t(), (Plus, Minus)).method(Method::Dot).mask(mask.structure());
        let (result, burble) = with_burble(|| product.eval(engine).unwrap());
        let got: Triples<i64> = result.iter().unwrap().map(|(i, j, x)| (i / gap, j / gap, x)).collect();
        assert!(got == want && burble.decided("sieve"), "{burble}");
        assert_eq!(product.reduce(Plus, engine).unwrap(), want.iter().map(|entry| entry.2).sum::<i64>());
    }
}

#[test]
fn middling_vectors_are_hashed_by_a_warp() {
    Shape::new(&[(5, 300, 5000), (5, 90, 5000)], &[(20, 40, 5000), (9, 1, 5000)], 0)
        .reaches(&["resident bitmap", "vectors of B resident"], &["warp hash"]);
}

#[test]
fn a_long_vector_with_few_partners_is_searched() {
    Shape::new(&[(3, 9000, 40_000)], &[(2, 40, 40_000), (1, 400, 40_000)], 0)
        .reaches(&["gallop", "block merge"], &["warp search"]);
}

#[test]
fn a_long_vector_in_a_narrow_range_gets_a_block_bitmap() {
    Shape::new(&[(2, 3000, 60_000)], &[(400, 240, 60_000), (20, 5, 60_000)], 0)
        .reaches(&["resident bitmap"], &["block bitmap"]);
}

#[test]
fn a_long_vector_in_a_wide_range_gets_a_block_hash() {
    Shape::new(&[(2, 1400, 600_000)], &[(100, 100, 600_000)], 0).reaches(&["resident bitmap"], &["block hash"]);
}

#[test]
fn a_very_long_vector_is_taken_in_windows_of_a_bitmap() {
    Shape::new(&[(1, 150_000, 2_500_000)], &[(80, 900, 2_500_000), (9, 60, 9000)], 0).reaches(&[], &["wide bitmap"]);
}

#[test]
fn a_very_long_and_thin_vector_is_taken_in_windows_of_a_hash() {
    Shape::new(&[(1, 13_000, 4_000_000)], &[(60, 300, 4_000_000)], 0).reaches(&["resident bitmap"], &["wide hash"]);
}

#[test]
fn two_very_long_vectors_are_split_over_blocks() {
    Shape::new(&[(2, 30_000, 100_000)], &[(2, 9000, 100_000), (1, 2000, 100_000)], 3500)
        .reaches(&["resident bitmap"], &["phase3 split"]);
}

#[test]
fn sparse_times_dense_has_short_long_and_split_buckets() {
    let shape = Shape::new(&[(1, 3000, 6000), (9, 200, 6000), (9, 10, 6000)], &[(6, 2000, 6000)], 0);
    Shape { b_format: Format::Bitmap, ..shape }
        .reaches(&["sparse-dense"], &["short sparse-dense", "long sparse-dense", "phase3 split"]);
}

#[test]
fn dense_times_dense_has_its_own_path_at_every_width() {
    for (rows, width) in [(40, 36), (30, 70), (20, 7), (20, 140), (230, 64)] {
        let values = (0..rows * width).map(|k| (k % 7) as f64).collect();
        let d = Matrix::from_dense((rows, width), maskmul::Layout::ByRow, values).unwrap();
        let mask: Vec<_> = (0..rows * rows).map(|k| (k / rows, k % rows)).filter(|(i, j)| (i + j) % 3 == 0).collect();
        let entries = d.to_triples().unwrap();
        let want = sampled_product(&entries, &entries, &mask, oracle::PLUS_TIMES);
        let mask = Matrix::from_triples((rows, rows), mask.into_iter().map(|(i, j)| (i, j, true))).unwrap();
        for engine in engines() {
            let (result, burble) = with_burble(|| {
                d.mxm(d.t(), (Plus, Times)).method(Method::Dot).mask(mask.structure()).eval(engine).unwrap()
            });
            assert!(result.to_triples().unwrap() == want && reached(&burble, "dense-dense"), "{burble}");
            assert!(engine.backend() == Backend::Cpu || burble.chose("symmetry", "used") == (rows == 230), "{burble}");
        }
    }
}

#[test]
fn a_symmetric_product_mirrors_only_entries_whose_image_is_in_the_mask() {
    let a = "kron10".parse::<Workload>().unwrap().matrix().unwrap();
    let (entries, uneven) =
        (a.to_triples().unwrap(), Ring { name: "plus_minus", add: |x, y| x + y, multiply: |x, y| x - y });
    let symmetric: Vec<_> = entries.iter().map(|&(i, j, _)| (i, j)).chain((0..a.shape().0).map(|i| (i, i))).collect();
    let from_hub =
        entries.chunk_by(|x, y| x.0 == y.0).max_by_key(|row| row.len()).map(|row| (row[0].0, row[0].1)).unwrap();
    let lopsided = symmetric.iter().copied().filter(|(i, j)| (3 * i + j) % 5 != 0).collect();
    let cases = [
        (symmetric.clone(), oracle::PLUS_TIMES, "used"),
        (symmetric.clone(), uneven, "phase1"),
        (symmetric.iter().copied().filter(|&entry| entry != from_hub).collect(), oracle::PLUS_TIMES, "refuted"),
        (lopsided, oracle::PLUS_TIMES, "phase1"),
    ];
    for (mut mask, ring, on_gpu) in cases {
        mask.sort_unstable();
        let want = sampled_product(&entries, &entries, &mask, ring);
        let mask = Matrix::from_triples(a.shape(), mask.into_iter().map(|(i, j)| (i, j, true))).unwrap();
        for engine in engines() {
            let product = a.mxm(a.t(), ring.name.parse::<Semiring<f64>>().unwrap()).mask(mask.structure());
            let (result, burble) = with_burble(|| product.eval(engine).unwrap());
            let as_planned = match engine.backend() {
                Backend::Gpu => {
                    (burble.ran(on_gpu) || burble.chose("symmetry", on_gpu))
                        && burble.chose("symmetry", "used") == (on_gpu != "phase1")
                }
                _ => burble.chose("symmetry", "used") == (on_gpu != "phase1"),
            };
            assert!(result.to_triples().unwrap() == want && as_planned, "{burble}");
        }
    }
}

#[test]
fn triangular_products_are_cut_to_the_side_that_can_match() {
    for name in ["kron10", "collab9", "road10"] {
        let upper = name.parse::<Workload>().unwrap().oriented().unwrap();
        for a in [upper.t().to_layout(maskmul::Layout::ByRow).unwrap(), upper] {
            let entries = a.to_triples().unwrap();
            let mask: Vec<_> = entries.iter().map(|&(i, j, _)| (i, j)).collect();
            let (want, copy) = (
                sampled_product(&entries, &entries, &mask, oracle::PLUS_TIMES),
                Matrix::from_triples(a.shape(), entries).unwrap(),
            );
            for (engine, mask) in engines().flat_map(|engine| [(engine, &a), (engine, &copy)]) {
                assert!(
                    a.mxm(a.t(), (Plus, Times)).mask(mask.structure()).eval(engine).unwrap().to_triples().unwrap()
                        == want
                );
            }
        }
    }
}

#[test]
fn clustered_vectors_are_counted_in_packed_words() {
    let mut random = Random(5);
    let row = |i: u64| if i.is_multiple_of(7) { (60, 9000) } else { (100 + 2 * i, 200 + 5 * i) };
    let rows = (0..200).map(|i| (i, random.spread(row(i).0, 3 * i..3 * i + row(i).1)));
    let entries: Vec<_> = rows.flat_map(|(i, cols)| cols.into_iter().map(move |j| (i, j, 1))).collect();
    let (a, mask): (_, Vec<_>) = (
        Matrix::from_triples((200, 9999), entries.clone()).unwrap(),
        (0..40_000).step_by(3).map(|k| (k / 200, k % 200)).collect(),
    );
    let want = sampled_product(&entries, &entries, &mask, oracle::PLUS_PAIR);
    let mask = Matrix::from_triples((200, 200), mask.into_iter().map(|(i, j)| (i, j, true))).unwrap();
    for engine in cpus() {
        let (result, burble) = with_burble(|| a.mxm(a.t(), (Plus, Times)).mask(mask.structure()).eval(engine).unwrap());
        assert!(result.to_triples().unwrap() == want && burble.chose("bucket", "packed words"), "{burble}");
    }
}

#[test]
fn one_entry_across_the_diagonal_is_not_missed() {
    let upper = "kron10".parse::<Workload>().unwrap().oriented().unwrap();
    let stray =
        upper.iter().unwrap().filter(|entry| entry.1 == 1020).nth(100).map(|(row, ..)| (1020, row, 1.0)).unwrap();
    let a = Matrix::from_triples(upper.shape(), upper.iter().unwrap().chain([stray])).unwrap();
    let entries = a.to_triples().unwrap();
    let want = sampled_product(
        &entries,
        &entries,
        &entries.iter().map(|&(i, j, _)| (i, j)).collect::<Vec<_>>(),
        oracle::PLUS_TIMES,
    );
    for engine in engines() {
        let (result, burble) = with_burble(|| a.mxm(a.t(), (Plus, Times)).mask(a.structure()).eval(engine).unwrap());
        assert!(
            result.to_triples().unwrap() == want
                && burble.chose("triangular", "refuted") == (engine.backend() == Backend::Gpu),
            "{burble}"
        );
    }
}

#[test]
fn a_hub_is_shared_by_the_entries_that_meet_it() {
    let spokes = 270_000;
    let rim = (1..200).flat_map(|k| (1..7).map(move |step| (k, k + step)));
    let edges = (1..=spokes).map(|k| (0, k)).chain(rim).flat_map(|(i, j)| [(i, j, (i % 3) as i64), (j, i, 1)]);
    let a = Matrix::from_triples((spokes + 1, spokes + 1), edges).unwrap();
    let (entries, mask): (_, Vec<_>) = (a.to_triples().unwrap(), (0..300).map(|k| (k, 0)).collect());
    let want = sampled_product(&entries, &entries, &mask, oracle::PLUS_MINUS);
    let mask = Matrix::from_triples(a.shape(), mask.into_iter().map(|(i, j)| (i, j, true))).unwrap();
    for engine in engines() {
        assert!(a.mxm(a.t(), (Plus, Minus)).mask(mask.structure()).eval(engine).unwrap().to_triples().unwrap() == want);
    }
}

#[test]
fn float_results_are_the_same_bits_on_every_run_thread_count_and_cpu_level() {
    let graph = "kron11".parse::<Workload>().unwrap().matrix().unwrap();
    let a = Matrix::from_triples(
        graph.shape(),
        graph.iter().unwrap().map(|(i, j, _)| (i, j, 1.0 / (1 + i + 3 * j) as f32)),
    )
    .unwrap();
    let product = a.mxm(a.t(), (Plus, Times)).mask(a.structure());
    let run = |engine: &Engine| {
        let result = product.eval(engine).unwrap();
        (result.to_triples().unwrap(), result.reduce(Plus, engine).unwrap(), product.reduce(Plus, engine).unwrap())
    };
    let pools = [1, 3].map(|threads| Engine::builder().backend(Backend::Cpu).threads(threads).build().unwrap());
    let want = run(&pools[0]);
    assert!(cpus().iter().chain(&pools).all(|engine| run(engine) == want));
    if let Some(engine) = gpu() {
        let first = run(engine);
        assert!((0..2).all(|_| run(engine) == first) && (first.1 / want.1 - 1.0).abs() < 1e-4);
    }
}
