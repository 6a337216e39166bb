//! A graph that changes between queries. `benches/compare.py changing` runs it beside SuiteSparse.
//!
//! ```text
//! cargo bench --bench changing -- stream VERTICES EDGES SKEWED ROWS ROUNDS EDITS QUERIES THREADS
//! cargo bench --bench changing -- resize VERTICES EDGES
//! cargo bench --bench changing -- pending VERTICES EDGES SKEWED SPACING
//! ```
//!
//! Each prints JSON. The last is the default.

mod pending;
mod workload;

use std::sync::{Barrier, RwLock};
use std::time::Instant;

use maskmul::{Engine, Matrix, Result};
use workload::Workload;

/// Vertices are added one at a time, each with an edge, this many times.
const GROWTHS: u64 = 1000;

struct Stream {
    rounds: u64,
    /// In each round.
    edits: u64,
    queries: u64,
    threads: u64,
}

/// In each round the first thread makes the edits, and then all share the queries. A last merge is part of the time.
fn stream(workload: Workload, Stream { rounds, edits, queries, threads }: Stream, engine: &Engine) -> Result<()> {
    let graph = RwLock::new(workload.graph()?);
    let barrier = Barrier::new(threads as usize);
    let work = |thread: u64| {
        let mut checksum = 0_u64;
        for round in 0..rounds {
            if thread == 0 {
                let mut graph = graph.write().expect("no thread has panicked");
                for number in round * edits..(round + 1) * edits {
                    workload.edit(&mut graph, number).expect("an edit succeeds");
                }
            }
            barrier.wait();
            let share = |thread: u64| round * queries + thread * queries / threads;
            for number in share(thread)..share(thread + 1) {
                let graph = graph.read().expect("no thread has panicked");
                checksum = checksum.wrapping_add(workload.query(&graph, number, engine).expect("a query succeeds"));
            }
            barrier.wait();
        }
        checksum
    };
    let start = Instant::now();
    let checksum = std::thread::scope(|scope| {
        let handles: Vec<_> = (0..threads).map(|thread| scope.spawn(move || work(thread))).collect();
        handles.into_iter().map(|handle| handle.join().expect("no thread has panicked")).fold(0, u64::wrapping_add)
    });
    let mut graph = graph.into_inner().expect("no thread has panicked");
    graph.merge_edits()?;
    let seconds = start.elapsed().as_secs_f64();
    println!(r#"{{"seconds": {seconds}, "checksum": {checksum}, "entries": {}}}"#, graph.entries());
    Ok(())
}

/// Each step starts from the graph that the last one left, and ends with nothing pending.
fn resize(workload: Workload, engine: &Engine) -> Result<()> {
    let mut graph = workload.graph()?;
    let n = workload.vertices;
    let mut fields = Vec::new();
    let mut time = |name: &str, step: &dyn Fn(&mut Matrix<bool>) -> Result<()>| -> Result<()> {
        let start = Instant::now();
        step(&mut graph)?;
        graph.merge_edits()?;
        let seconds = start.elapsed().as_secs_f64();
        fields.push(format!(r#""{name}": {{"seconds": {seconds}, "entries": {}}}"#, graph.entries()));
        Ok(())
    };
    time("grow by 1,000", &|graph| graph.resize((n + 1000, n + 1000)))?;
    time("grow by one, 1,000 times", &|graph| {
        for size in n + 1001..=n + 1000 + GROWTHS {
            graph.resize((size, size))?;
            graph.set(size - 1, size - n, true)?;
        }
        Ok(())
    })?;
    time("drop a tenth of the rows", &|graph| graph.resize((n - n / 10, n + 1000 + GROWTHS)))?;
    time("drop a tenth of the columns", &|graph| graph.resize((n - n / 10, n - n / 10)))?;
    time("concat, 2 by 2", &|graph| {
        *graph = Matrix::concat(&[[&*graph; 2]; 2], engine)?;
        Ok(())
    })?;
    println!("{{{}}}", fields.join(", "));
    Ok(())
}

fn main() -> Result<()> {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let number = |place: usize, default: u64| words.get(place).map_or(default, |word| word.parse().expect("a number"));
    let workload = Workload {
        vertices: number(1, 2_000_000),
        edges: number(2, 16_000_000),
        is_skewed: number(3, 0) > 0,
        rows: 1,
        spacing: 1,
    };
    let engine = Engine::new()?;
    match words.first().map(String::as_str) {
        Some("stream") => {
            let settings =
                Stream { rounds: number(5, 2000), edits: number(6, 10), queries: number(7, 20), threads: number(8, 1) };
            stream(Workload { rows: number(4, 1), ..workload }, settings, &engine)
        }
        Some("resize") => resize(workload, &engine),
        _ => pending::print_times(Workload { spacing: number(4, 1), ..workload }, &engine),
    }
}
