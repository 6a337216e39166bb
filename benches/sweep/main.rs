//! Times every public operation on matrices beside a copy of its operand: `cargo bench --bench sweep [-- gpu]`.
//!
//! The inputs are a tiny, a medium and an eight times larger graph, a rectangular part of the last, and a hypersparse
//! form of the medium one, on which each operation must give the same count.

mod operations;

use std::time::Instant;

use maskmul::algebra::{IntoOperator, Times};
use maskmul::{Backend, Engine, Result};

use operations::{Input, OPERATIONS, count};

fn seconds(mut work: impl FnMut() -> Result<u64>) -> Result<(f64, u64)> {
    let (count, mut best, began) = (work()?, f64::INFINITY, Instant::now());
    for _ in (0..50).take_while(|_| began.elapsed().as_secs_f64() < 0.15) {
        let start = Instant::now();
        best = best.min(work().map(|_| start.elapsed().as_secs_f64())?);
    }
    Ok((best, count))
}

fn main() -> Result<()> {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let on_gpu = words.iter().any(|word| word == "gpu");
    let engine = &Engine::builder().backend(if on_gpu { Backend::Gpu } else { Backend::Cpu }).build()?;
    let shapes =
        [("collab6", 1, 1), ("collab15", 1, 1), ("collab18", 1, 1), ("collab18", 8, 1), ("collab15", 1, 1 << 30)];
    let inputs =
        shapes.map(|(name, share, gap)| Input::new(name, share, gap)).into_iter().collect::<Result<Vec<_>>>()?;
    let copy = seconds(|| count(inputs[2].a.apply(Times.right(2.0)), engine))?.0;
    println!(
        "| Operation | tiny | medium | large | rectangular | hypersparse | Copies |\n|---|---|---|---|---|---|---|"
    );
    let wanted = |name: &str| words.iter().filter(|word| *word != "gpu").all(|word| name.contains(word));
    for (name, operation) in OPERATIONS.iter().filter(|own| wanted(own.0)) {
        let runs = inputs.iter().map(|input| seconds(|| operation(input, engine))).collect::<Result<Vec<_>>>()?;
        assert_eq!(runs[1].1, runs[4].1, "{name} differs on the hypersparse form");
        let times: Vec<_> =
            runs.iter().map(|run| format!("{:.1$}", run.0 * 1e3, if run.0 < 1e-3 { 3 } else { 1 })).collect();
        println!("| {name} | {} | {:.1} |", times.join(" | "), runs[2].0 / copy);
    }
    Ok(())
}
