//! The burble accounts for an operation's time, folds what repeats, and says only what is so.

#[path = "../../benches/sweep/operations.rs"]
mod sweep;

use maskmul::algebra::{Plus, Times};
use maskmul::burble::{self, Activity, Profile};
use maskmul::graph::Workload;
use maskmul::{Backend, Engine, Matrix, Method, Result};

use crate::support::{cpus, direct, gpu, is_emulated, with_burble};

fn graph(name: &str) -> Result<Matrix<f64>> {
    name.parse::<Workload>()?.matrix()
}

/// The share of a run that no step accounts for, within operations or between them.
fn unexplained_share(profile: &Profile) -> f64 {
    /// Keeping the account takes a few microseconds itself, so a shorter run is measured against this.
    const MIN_SECONDS: f64 = 100e-6;

    let steps = profile.operations.iter().flat_map(|operation| &operation.steps);
    (profile.seconds - steps.map(|step| step.seconds).sum::<f64>()) / profile.seconds.max(MIN_SECONDS)
}

#[test]
fn under_a_tenth_of_each_operation_is_unexplained() -> Result<()> {
    const MAX_SHARE: f64 = 0.1;
    // The system may stop a thread between two steps, so a run that misses the mark is tried again.
    const MAX_TRIES: usize = 30;

    let with_own_threads = Engine::builder().backend(Backend::Cpu).threads(2).build()?;
    let mut misses = Vec::new();
    for engine in [direct(), &with_own_threads].into_iter().chain(gpu()) {
        let name = if engine.backend() == Backend::Gpu && is_emulated() { "collab8" } else { "collab12" };
        for gap in [1, 1 << 30] {
            let input = sweep::Input::new(name, 1, gap)?;
            // A lookup or an edit of one entry takes less time than reporting it would.
            for (name, operation) in sweep::OPERATIONS.iter().filter(|(name, _)| !name.contains("1 in 100")) {
                let mut best = (f64::INFINITY, Profile::default());
                for _ in 0..MAX_TRIES {
                    let (outcome, profile) = burble::record(|| operation(&input, engine));
                    outcome?;
                    let share = unexplained_share(&profile);
                    assert!(share > -1e-6, "{name} counts some time twice:\n{profile}");
                    if share < best.0 {
                        best = (share, profile);
                    }
                    if share < MAX_SHARE {
                        break;
                    }
                }
                if best.0 >= MAX_SHARE {
                    misses.push(format!("{name}, with indices {gap} apart, on {engine:?}:\n{}", best.1));
                }
            }
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
    Ok(())
}

#[test]
fn repeated_calls_are_added_together_with_their_kernels_and_bytes() -> Result<()> {
    let a = graph("mesh9")?;
    let (rows, entries) = (a.shape().0, a.entries());
    for engine in [&cpus()[0]].into_iter().chain(gpu()) {
        let activity = if engine.backend() == Backend::Gpu { Activity::Gpu } else { Activity::Cpu };
        let product = a.mxm(a.t(), (Plus, Times)).mask(a.structure()).method(Method::Dot);
        let (outcome, burble) = with_burble(|| {
            (0..3).try_for_each(|_| product.eval(engine).map(drop))?;
            a.reduce(Plus, engine)
        });
        outcome?;
        let calls: Vec<_> = burble.0.operations.iter().map(|operation| (operation.name, operation.calls)).collect();
        assert_eq!(calls, [("mxm", 3), ("reduce", 1)]);
        assert_eq!(burble.values("method"), ["dot products"; 3]);

        // A is every operand, so its arrays count once. The result has the mask's pattern, and values of its own.
        let dot3 = burble.steps("dot3").next().unwrap();
        let bytes = 4 * (rows + 1) + (4 + 8 + 8) * entries;
        assert_eq!((dot3.calls, dot3.activity, dot3.bytes), (3, activity, 3 * bytes));
        assert!(dot3.passes.iter().map(|pass| pass.seconds).sum::<f64>() <= dot3.seconds && !dot3.passes.is_empty());
        assert_eq!(burble.steps("reduce").next().unwrap().bytes, 8 * entries);
    }
    Ok(())
}

#[test]
fn a_new_gpu_engine_names_its_start_its_compiling_and_its_transfers() -> Result<()> {
    let Some(_) = gpu() else { return Ok(()) };
    let a = graph("mesh9")?;
    let (outcome, burble) = with_burble(|| {
        let engine = Engine::builder().backend(Backend::Gpu).build()?;
        a.union(a.t(), Plus).eval(&engine)?.to_triples()
    });
    outcome?;
    for activity in [Activity::Gpu, Activity::Host, Activity::Allocation, Activity::Compilation, Activity::Waiting] {
        assert!(burble.steps("").any(|step| step.activity == activity), "{activity}: {burble}");
    }
    assert!(burble.ran("start the GPU") && burble.ran("upload") && burble.ran("download"), "{burble}");
    Ok(())
}

#[test]
fn work_that_is_always_on_the_host_reports_no_choice_of_back_end() -> Result<()> {
    let a = graph("mesh9")?;
    let (graph, burble) = with_burble(|| maskmul::graph::Graph::from_matrix(&a, maskmul::graph::Direction::Undirected));
    graph?;
    assert_eq!((burble.0.operations.len(), burble.0.decisions().count()), (1, 0), "{burble}");
    Ok(())
}

#[test]
fn recordings_nest_and_outlive_a_panic() -> Result<()> {
    let a = graph("mesh9")?;
    let sum = || a.reduce(Plus, direct()).unwrap();
    let (inner, outer) = burble::record(|| {
        sum();
        let failing = std::panic::AssertUnwindSafe(|| burble::record(|| a.map(|_| -> f64 { panic!("on purpose") })));
        assert!(std::panic::catch_unwind(failing).is_err());
        burble::record(sum).1
    });
    let calls = |profile: &Profile| Vec::from_iter(profile.operations.iter().map(|operation| operation.calls));
    assert_eq!((calls(&inner), calls(&outer)), (vec![1], vec![2]));
    Ok(())
}

#[cfg(feature = "cli")]
mod commands {
    use serde_json::Value;

    use crate::cli::{maskmul, samples, succeed};
    use crate::support::gpu;

    #[test]
    fn every_burble_fits_in_200_lines() {
        let folder = samples();
        succeed(&mut maskmul(folder.path(), "generate road10 -o g.npz"));
        let commands = [
            "mxm g.npz g.npz --mask g.npz --repeat 9 -o c.mtx",
            "clustering g.npz --directed",
            "truss g.npz --max",
            "jaccard g.npz --top 2",
            "components g.npz --strong",
            "bfs g.npz --source 1",
            "sssp g.npz --source 1 -o v.csv",
            "pagerank g.npz --iterations 40",
            "betweenness g.npz --samples 2",
        ];
        for backend in ["cpu"].into_iter().chain(gpu().map(|_| "gpu")) {
            for command in commands {
                let (report, burble) =
                    succeed(&mut maskmul(folder.path(), &format!("{command} --backend {backend} --burble")));
                assert!((10..=200).contains(&burble.lines().count()), "{command}:\n{burble}");
                assert_eq!(
                    report["burble"]["operations"][0]["name"],
                    if backend == "cpu" { "read" } else { "start the GPU" }
                );
            }
        }
    }

    #[test]
    fn the_table_counts_every_repeat_and_the_timeline_has_each() {
        let folder = samples();
        let command = "triangles friends.txt --backend cpu --repeat 299 --burble --trace t.json";
        let (report, burble) = succeed(&mut maskmul(folder.path(), command));
        let operations = report["burble"]["operations"].as_array().unwrap();
        let orienting = operations.iter().find(|operation| operation["name"] == "orient by degree").unwrap();
        assert!(orienting["calls"] == 300 && burble.lines().count() <= 200, "{burble}");

        let timeline: Vec<Value> =
            serde_json::from_slice(&std::fs::read(folder.path().join("t.json")).unwrap()).unwrap();
        let begun = timeline.iter().filter(|event| event["ph"] == "B" && event["name"] == "dot3 and reduce");
        assert_eq!(begun.count(), 300);
    }
}
