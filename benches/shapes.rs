//! The GPU on products that the peers' table leaves out, then prepared ones, transfers, tiles, compilation, and the
//! choice that `auto` makes: `cargo bench --bench shapes`. It prints Markdown. A time counts only with its result right.

use std::process::Command;
use std::time::Instant;

use maskmul::algebra::{BinaryOp, Max, Pair, Plus, Semiring, Times, Value};
use maskmul::graph::Workload;
use maskmul::{Backend, Engine, Format, Layout, Matrix, Result};

/// The rate at which an H100 copies its own memory.
const FLOOR_BYTES_PER_SECOND: f64 = 3.0e12;
const ENTRY_BYTES: u64 = 12;

#[derive(Default)]
struct CappedSum;

impl BinaryOp<f64> for CappedSum {
    const COMMUTES: bool = true;

    fn apply<V: Value<Elem = f64>>(x: V, y: V) -> V {
        x.plus(y).smaller(V::lit(9.0))
    }
}

fn timed<Out>(work: impl FnOnce() -> Result<Out>) -> Result<(Out, f64)> {
    let start = Instant::now();
    work().map(|out| (out, start.elapsed().as_secs_f64() * 1e3))
}

/// The median of five runs after a first, in milliseconds.
fn median<Out>(work: impl Fn() -> Result<Out>) -> Result<f64> {
    let mut times = (0..6).map(|_| Ok(timed(&work)?.1)).collect::<Result<Vec<_>>>()?.split_off(1);
    times.sort_by(f64::total_cmp);
    Ok(times[2])
}

fn graph(name: &str, seed: u64) -> Result<Matrix<f64>> {
    name.parse::<Workload>()?.seed(seed).matrix()
}

/// The matrix of the entries that `place` keeps, at the positions that it gives them.
fn moved(
    matrix: &Matrix<f64>,
    shape: (u64, u64),
    place: impl Fn(u64, u64) -> Option<(u64, u64)>,
) -> Result<Matrix<f64>> {
    Matrix::from_triples(
        shape,
        matrix.iter()?.filter_map(|(row, col, value)| place(row, col).map(|(row, col)| (row, col, value))),
    )
}

fn shapes(gpu: &Engine, cpu: &Engine) -> Result<()> {
    let ([a, b, m], n) = ([graph("collab20", 1)?, graph("collab20", 2)?, graph("collab20", 3)?], 1 << 20);
    let (kron, times) = (graph("kron19", 1)?, Semiring::new(Plus, Times));
    println!("| Product | GPU ms | Floor ms | CPU ms |\n|---|---|---|---|");
    let row = |name: &str,
               left: &Matrix<f64>,
               right: &Matrix<f64>,
               mask: &Matrix<f64>,
               ring: Semiring<f64>,
               entries_read: u64| {
        let product = left.mxm(right, ring).mask(mask.structure());
        let (result, (want, on_cpu)) = (product.eval(gpu)?, timed(|| product.eval(cpu))?);
        assert_eq!((result.entries(), result.reduce(Plus, gpu)?), (want.entries(), want.reduce(Plus, cpu)?), "{name}");
        let floor =
            (4 * mask.entries() + ENTRY_BYTES * (entries_read + want.entries())) as f64 / FLOOR_BYTES_PER_SECOND;
        println!("| {name} | {:.3} | {:.3} | {on_cpu:.1} |", median(|| product.eval(gpu))?, floor * 1e3);
        Ok::<_, maskmul::Error>(())
    };
    let both = a.entries() + b.entries();
    row("A, B and M three different collab20 graphs", &a, &b.t(), &m, times, both)?;
    row("A'B of those, stored by column", &a.t().t(), &b.t(), &m.t(), times, both)?;
    row("A'B of those, stored by row", &a.t(), &b, &m, times, both)?;
    let top = |matrix: &Matrix<f64>| moved(matrix, (n / 8, n), |row, col| (row % 8 == 0).then_some((row / 8, col)));
    let wide = top(&a)?;
    row("Rectangular: every eighth row of A, against A", &wide, &a.t(), &wide, times, wide.entries() + a.entries())?;
    row("A user's multiplier, on collab20", &a, &a.t(), &a, Semiring::new(Max, CappedSum), a.entries())?;

    let thin = moved(&kron, kron.shape(), |row, col| ((row * 31 + col) % 1000 == 0).then_some((row, col)))?;
    let degrees = kron
        .filled(1_u64)
        .mxm(Matrix::from_dense((n / 2, 1), Layout::ByRow, vec![1_u64; n as usize / 2])?, (Plus, Pair))
        .eval(cpu)?;
    let shorter = thin
        .iter()?
        .map(|(row, col, _)| Ok(degrees.get(row, 0)?.min(degrees.get(col, 0)?).unwrap_or(0) as u64))
        .sum::<Result<u64>>()?;
    row("kron19 under a mask 1000 times sparser", &kron, &kron.t(), &thin, times, shorter)?;

    let stretched = |matrix: &Matrix<f64>| moved(matrix, (n << 30, n << 30), |row, col| Some((row << 30, col << 30)));
    let (hyper, other) = (stretched(&a)?, stretched(&b)?);
    row("Hypersparse: collab20 with its ids times 2^30", &hyper, &hyper.t(), &hyper, times, a.entries())?;
    row("Hypersparse: two such graphs", &hyper, &other.t(), &hyper, times, both)?;

    let full = Matrix::from_dense((64, n), Layout::ByRow, (0..64 * n).map(|k| (k % 5) as f64).collect())?;
    let bitmap = moved(&full, full.shape(), |row, col| ((row + col) % 3 != 0).then_some((row, col)))?
        .to_format(Format::Bitmap)?;
    let samples = Matrix::from_triples((n, 64), (0..4 * n).map(|k| (k / 4, k % 4 * 16 + k / 4 % 16, 1.0)))?;
    row(
        "collab20 times 64 full columns, 4 wanted a row",
        &a,
        &full.t(),
        &samples,
        times,
        a.entries() + 64 * n * 2 / 3,
    )?;
    row("The same with bitmap columns", &a, &bitmap.t(), &samples, times, a.entries() + 64 * n * 3 / 4)?;

    let spokes = 10_000_000;
    let edges = (1..=spokes).flat_map(|k| [(0, k), (k, k % spokes + 1)]);
    let wheel = Matrix::from_triples(
        (spokes + 1, spokes + 1),
        edges.flat_map(|(i, j)| [(i, j), (j, i)]).chain([(0, 0)]).map(|(i, j)| (i, j, (1 + (i + j) % 3) as f64)),
    )?;
    row("A wheel whose hub has 10 million entries", &wheel, &wheel.t(), &wheel, times, wheel.entries())
}

/// The best times of the weighted product, from scratch and prepared.
fn prepared(engine: &Engine, names: [&str; 4]) -> Result<()> {
    println!("\n| On the {} | From scratch | Prepared |\n|---|---|---|", engine.backend());
    for name in names {
        let a = graph(name, 1)?;
        let product = a.mxm(a.t(), (Plus, Times)).mask(a.structure());
        let prepared = product.prepare(engine)?;
        let (plain, again) = (|| product.eval(engine), || prepared.run(&a, &a.t(), engine));
        // They take turns, so that a busy machine slows them alike.
        let turn =
            |best: [f64; 2], _| Ok::<_, maskmul::Error>([best[0].min(timed(plain)?.1), best[1].min(timed(again)?.1)]);
        let times = (0..12).try_fold([f64::INFINITY; 2], turn)?;
        assert_eq!(plain()?.reduce(Plus, engine)?, again()?.reduce(Plus, engine)?, "{name}");
        println!("| {name} | {:.3} | {:.3} |", times[0], times[1]);
    }
    Ok(())
}

fn transfers(gpu: &Engine) -> Result<()> {
    let values = || Matrix::from_dense((1 << 14, 1 << 13), Layout::ByRow, (0..1 << 27).map(f64::from).collect());
    let (first, second, gigabytes) = (values()?, values()?, 8.0 * f64::from(1 << 27) / 1e9);
    first.reduce(Max, gpu)?;
    println!("\nHost to device: {:.1} GB/s.", gigabytes / timed(|| second.reduce(Max, gpu))?.1 * 1e3);
    for name in ["mesh21", "kron19"] {
        let (a, twin) = (graph(name, 0)?, graph(name, 0)?);
        let job = |a: &Matrix<f64>| a.mxm(a.t(), (Plus, Times)).mask(a.structure()).eval(gpu);
        let result = job(&twin)?;
        let bytes = result.entries() * if result.entries() == a.entries() { 8 } else { ENTRY_BYTES };
        let rate = bytes as f64 / timed(|| result.iter().map(drop))?.1 / 1e6;
        drop((result, twin));
        let whole = timed(|| job(&a)?.iter().map(drop))?.1;
        println!("{name} weighted: {whole:.1} ms from host to host; device to host at {rate:.1} GB/s.");
    }
    let tiny = graph("kron5", 0)?;
    println!(
        "A resident product on 32 vertices: {:.0} us.",
        1e3 * median(|| tiny.mxm(tiny.t(), (Plus, Times)).mask(tiny.structure()).eval(gpu))?
    );
    Ok(())
}

/// The oriented product on kron22, from host to host: whole, and under shares of the memory that that takes.
fn tiles() -> Result<()> {
    let lower = || "kron22".parse::<Workload>()?.oriented().map(|lower| lower.filled(true));
    let job = |l: &Matrix<bool>, engine: &Engine| {
        let (result, time) = timed(|| {
            let result = l.mxm(l.t(), Semiring::<i64>::new(Plus, Pair)).mask(l.structure()).eval(engine)?;
            result.iter().map(drop).map(|()| result)
        })?;
        assert_eq!(result.iter()?.map(|entry| entry.2).sum::<i64>(), 2_110_537_807);
        Ok::<_, maskmul::Error>(time)
    };
    let (l, whole) = (lower()?, Engine::builder().backend(Backend::Gpu).build()?);
    job(&lower()?, &whole)?;
    println!("\n| Limit | Time | Peak MB |\n|---|---|---|");
    for share in [2, 4, 16] {
        let engine = Engine::builder().backend(Backend::Gpu).memory_limit(whole.peak_gpu_memory() / share).build()?;
        let time = job(&l, &engine).and(job(&l, &engine))?;
        println!("| 1/{share} | {time:.0} | {} |", engine.peak_gpu_memory() / 1_000_000);
    }
    // This comes last, because it leaves the operand on the GPU.
    println!("| none | {:.0} | {} |", job(&l, &whole)?, whole.peak_gpu_memory() / 1_000_000);
    Ok(())
}

/// Runs in a process of its own, and prints the milliseconds from no engine to a result on the host.
fn first_product(name: &str, backend: Backend) -> Result<()> {
    let a = graph(name, 0)?;
    let job = || {
        a.mxm(a.t(), (Plus, Times))
            .mask(a.structure())
            .eval(&Engine::builder().backend(backend).build()?)?
            .iter()
            .map(drop)
    };
    print!("{:.3} {}", timed(job)?.1, a.entries());
    Ok(())
}

fn first_products() {
    let cache = tempfile::tempdir().expect("a temporary folder");
    let run = |name: &str, backend: &str| -> (f64, String) {
        let mut command = Command::new(std::env::current_exe().expect("this program's path"));
        let output = command
            .args(["first", name, backend])
            .env("MASKMUL_CACHE_DIR", cache.path())
            .env("CUDA_CACHE_DISABLE", "1")
            .output()
            .expect("a second process");
        let text = String::from_utf8_lossy(&output.stdout);
        text.split_once(' ')
            .and_then(|(time, entries)| Some((time.parse().ok()?, entries.into())))
            .unwrap_or_else(|| panic!("{output:?}"))
    };
    let (cold, warm) = (run("kron18", "gpu").0, run("kron18", "gpu").0);
    println!(
        "A first product on kron18, with start-up: {cold:.0} ms with an empty kernel cache, {warm:.0} ms with a warm one.\n"
    );
    for name in ["road5", "road14", "mesh12"] {
        run(name, "gpu");
    }
    println!("| Graph | Entries | CPU ms | GPU ms | auto ms | auto / best |\n|---|---|---|---|---|---|");
    for name in ["road5", "collab10", "kron14", "kron17", "collab18", "road22", "urand20", "mesh22"] {
        let ((cpu, entries), gpu, auto) = (run(name, "cpu"), run(name, "gpu").0, run(name, "auto").0);
        println!("| {name} | {entries} | {cpu:.2} | {gpu:.0} | {auto:.2} | {:.2} |", auto / cpu.min(gpu));
    }
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    if let [_, name, backend] = arguments.as_slice() {
        return first_product(name, backend.parse()?);
    }
    let engine = |backend| Engine::builder().backend(backend).build();
    let wanted = |part: &str| arguments.first().is_none_or(|only| only == part);
    if wanted("prepared") {
        prepared(&engine(Backend::Cpu)?, ["kron8", "kron16", "collab17", "road20"])?;
    }
    let Ok(gpu) = engine(Backend::Gpu).inspect_err(|why| eprintln!("SKIPPED: {why}")) else { return Ok(()) };
    if wanted("shapes") {
        shapes(&gpu, &engine(Backend::Cpu)?)?;
    }
    if wanted("prepared") {
        prepared(&gpu, ["kron8", "kron20", "collab20", "road22"])?;
    }
    if wanted("transfers") {
        transfers(&gpu)?;
    }
    if wanted("tiles") {
        tiles()?;
    }
    if wanted("first") {
        first_products();
    }
    Ok(())
}
