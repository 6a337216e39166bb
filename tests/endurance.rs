//! Many threads, and failures of the driver. These measure the process's memory, so they have a process to themselves.

use std::sync::{Mutex, PoisonError};

use maskmul::algebra::{IntoOperator, Max, Min, Plus, Times, Tril};
use maskmul::graph::Workload;
use maskmul::{Backend, Engine, Format, Layout, Matrix, Method, Result};

static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
const KINDS: usize = 12;

/// Runs one kind of operation into `out`, which starts as some other square matrix.
fn operate(kind: usize, a: &Matrix<f64>, out: &mut Matrix<f64>, engine: &Engine) -> Result<()> {
    let (size, square) = (a.shape().0, a.mxm(a.t(), (Plus, Times)));
    let expr = match kind {
        0 => square.mask(a.structure()).method(Method::Dot),
        1 => square.mask(!a.values()).method(Method::RowWise),
        2 => square.largest(3),
        3 => a.select(Tril(-1)).union(a.t().apply(Times.right(2.0)), Min),
        4 => a.select(Tril(0)).t().stored(Layout::ByRow),
        5 => a.mxv(a.reduce_columns(Plus), (Min, Plus)).as_diagonal(0),
        6 => a.extract(Vec::from_iter((0..size).rev()), ..),
        7 => a.extract(0..2, 0..2).kronecker(a.extract(0..size / 2, 0..size / 2), Plus),
        8 => a.mxm(Matrix::full((size, size), 2.0)?.union(a, Plus), (Plus, Times)),
        9 => return out.update(square.mask(a.structure())).accum(Max).replace().run(engine),
        10 => return out.fill(square.reduce(Plus, engine)?).at(1..4, ..).run(engine),
        _ => return out.update(a).accum(Plus).run(engine),
    };
    out.update(expr).run(engine)
}

type Triples = Vec<(u64, u64, f64)>;

/// The operand, and a target that is dense for the last kind, so that it is changed in place.
fn operands(kind: usize) -> Result<[Matrix<f64>; 2]> {
    let [a, out] = ["kron6", "urand6"].map(|name| name.parse::<Workload>()?.matrix());
    Ok([a?, out?.to_format(if kind == KINDS - 1 { Format::Bitmap } else { Format::Sparse })?])
}

fn right_results() -> Result<Vec<Triples>> {
    let engine = Engine::builder().backend(Backend::Cpu).build()?;
    let result =
        |kind| operands(kind).and_then(|[a, mut out]| operate(kind, &a, &mut out, &engine).and(out.to_triples()));
    (0..KINDS).map(result).collect()
}

fn gpu(needed_for: &str) -> Option<Engine> {
    let engine = Engine::builder().backend(Backend::Gpu).build();
    engine.inspect_err(|missing| skipped(&format!("{needed_for}: {missing}"))).ok()
}

fn skipped(what: &str) {
    assert!(
        std::env::var_os("MASKMUL_REQUIRE_GPU").is_none_or(|value| value != "1") || !what.contains("no usable GPU"),
        "{what}"
    );
    std::io::Write::write_all(&mut std::io::stderr(), format!("SKIPPED: {what}\n").as_bytes()).unwrap();
}

/// The emulator renames a thread once it has failed its call.
fn has_been_failed() -> bool {
    std::fs::read_to_string("/proc/thread-self/comm").unwrap() == "failed\n"
}

fn resident_bytes() -> u64 {
    let (mut system, own) = (sysinfo::System::new(), sysinfo::get_current_pid().unwrap());
    system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[own]), false);
    system.process(own).unwrap().memory()
}

#[test]
fn eight_threads_share_an_engine_and_its_matrices_in_flat_memory() -> Result<()> {
    let _alone = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    let (want, shared) = (right_results()?, (0..KINDS).map(operands).collect::<Result<Vec<_>>>()?);
    for engine in [Engine::builder().backend(Backend::Cpu).build()?].into_iter().chain(gpu("threads on the GPU")) {
        let work = |kind: usize| {
            let mut out = shared[kind][1].clone();
            operate(kind, &shared[0][0], &mut out, &engine).unwrap();
            assert_eq!(out.to_triples().unwrap(), want[kind], "kind {kind} on {engine:?}");
        };
        let memory_after = |each: usize| {
            std::thread::scope(|scope| {
                (0..8).for_each(|first| _ = scope.spawn(move || (first..first + each).for_each(|k| work(k % KINDS))))
            });
            (resident_bytes(), engine.gpu_memory())
        };
        let (early, late) = (memory_after(4 * KINDS), memory_after(20 * KINDS));
        assert!(late.0 < early.0 + (16 << 20) && late.1 == early.1, "{early:?} grew to {late:?} on {engine:?}");
    }
    Ok(())
}

#[test]
fn a_failure_at_any_allocation_or_launch_leaks_nothing_and_changes_nothing() -> Result<()> {
    let _alone = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    if gpu("failures of the driver").is_none_or(|engine| engine.gpu().unwrap().name != "maskmul emulator") {
        skipped("failures of the driver: they need the emulator");
        return Ok(());
    }
    for (kind, want) in right_results()?.into_iter().enumerate() {
        for failing in ["allocation", "launch"] {
            for call in 1.. {
                let (engine, [a, mut out]) = (Engine::builder().backend(Backend::Gpu).build()?, operands(kind)?);
                let (before, name) = ([a.to_triples()?, out.to_triples()?], format!("{failing}:{call}"));
                let (outcome, failed) = std::thread::scope(|scope| {
                    let thread = std::thread::Builder::new().name(name.clone());
                    thread
                        .spawn_scoped(scope, || (operate(kind, &a, &mut out, &engine), has_been_failed()))
                        .unwrap()
                        .join()
                        .unwrap()
                });
                if outcome.is_err() {
                    assert_eq!([a.to_triples()?, out.to_triples()?], before, "kind {kind}, {name}");
                    operate(kind, &a, &mut out, &engine)?;
                }
                assert_eq!(out.to_triples()?, want, "kind {kind}, {name}");
                drop((a, out));
                assert_eq!(engine.gpu_memory(), 0, "kind {kind}, {name}");
                if !failed {
                    assert!(outcome.is_ok() && call > 1, "kind {kind} made no {failing}");
                    break;
                }
            }
        }
    }
    Ok(())
}
