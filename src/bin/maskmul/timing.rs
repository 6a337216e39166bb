//! Runs a job as often as `--repeat` asks, and reports its times.

use std::time::Instant;

use maskmul::{Backend, Engine, Result};

use crate::args::Options;
use crate::report::Report;

/// Where a run was computed. Under `auto` this can change between runs: the engine moves to the GPU once enough work has
/// gone by to pay for starting it, and back to the CPU if it fails.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Placement {
    /// The back end of the run's last operation.
    backend: Backend,
    /// Whether the GPU has had any operation so far. The last one of a graph algorithm may be too small for it.
    has_used_gpu: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Run {
    placement: Placement,
    seconds: f64,
}

/// Returns the last run's result. Each earlier one is dropped before the next run's clock starts.
pub fn timed<Out>(engine: &Engine, options: &Options, job: impl Fn() -> Result<Out>) -> Result<(Out, Report)> {
    let repeats = options.repeat as usize;
    let mut runs = Vec::new();
    let result = loop {
        let start = Instant::now();
        let result = job()?;
        let seconds = start.elapsed().as_secs_f64();
        let placement = Placement { backend: engine.last_backend(), has_used_gpu: engine.peak_gpu_memory() > 0 };
        runs.push(Run { placement, seconds });
        if runs.len() > repeats {
            break result;
        }
    };

    let counted = comparable(&runs);
    let backend = counted[0].placement.backend;
    if runs.iter().any(|run| run.placement != runs[0].placement) {
        tracing::warn!(
            "note: the back end changed between runs, so `seconds` covers {} of the {repeats} repeats; --backend chooses one",
            counted.len()
        );
    }
    let mut report = Report::default()
        .with("backend", backend.to_string())
        .with("seconds", median_seconds(counted))
        .with("first_seconds", runs[0].seconds);
    if backend == Backend::Gpu {
        report = report.with("peak_gpu_bytes", engine.peak_gpu_memory());
    }
    Ok((result, report))
}

/// The runs that make up the median: the latest stretch in one placement, without its first run, which paid for start-up
/// and upload. If no run repeats the placement of the one before, it is the last run alone.
fn comparable(runs: &[Run]) -> &[Run] {
    let mut stretches = runs.chunk_by(|run, next| run.placement == next.placement);
    match stretches.rfind(|stretch| stretch.len() > 1) {
        Some(stretch) => &stretch[1..],
        None => &runs[runs.len() - 1..],
    }
}

fn median_seconds(runs: &[Run]) -> f64 {
    let mut seconds: Vec<f64> = runs.iter().map(|run| run.seconds).collect();
    seconds.sort_by(f64::total_cmp);
    seconds[(seconds.len() - 1) / 2].midpoint(seconds[seconds.len() / 2])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_median_never_mixes_back_ends_or_counts_the_move_between_them() {
        let on = |backend, has_used_gpu| move |seconds| Run { placement: Placement { backend, has_used_gpu }, seconds };
        let cpu = on(Backend::Cpu, false);
        let gpu = on(Backend::Gpu, true);
        let mixed = on(Backend::Cpu, true);
        let cases = [
            (vec![cpu(9.0)], cpu(9.0)),
            (vec![cpu(9.0), cpu(5.0), cpu(7.0)], cpu(6.0)),
            (vec![cpu(9.0), cpu(8.0), cpu(8.0), cpu(8.0), gpu(30.0), gpu(1.0)], gpu(1.0)),
            (vec![cpu(9.0), cpu(8.0), gpu(30.0)], cpu(8.0)),
            (vec![cpu(9.0), gpu(30.0)], gpu(30.0)),
            (vec![cpu(9.0), cpu(8.0), cpu(8.0), mixed(30.0), mixed(2.0)], mixed(2.0)),
        ];
        for (runs, want) in cases {
            let counted = comparable(&runs);
            assert_eq!(Run { placement: counted[0].placement, seconds: median_seconds(counted) }, want, "{runs:?}");
        }
    }
}
