//! Engines to test, data to test on, and a way to read the burble.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use maskmul::algebra::First;
use maskmul::burble::{self, Profile, Step};
use maskmul::{Backend, Engine, Matrix, Result, Simd};

/// Says that something was not tested. It writes past the test harness, which hides the output of passing tests.
pub fn skipped(what: &str) {
    std::io::stderr().write_all(format!("SKIPPED: {what}\n").as_bytes()).unwrap();
}

pub fn gpu() -> Option<&'static Engine> {
    static GPU: LazyLock<Option<Engine>> = LazyLock::new(|| {
        let engine = Engine::builder().backend(Backend::Gpu).build();
        engine
            .inspect_err(|missing| {
                assert!(std::env::var_os("MASKMUL_REQUIRE_GPU").is_none_or(|value| value != "1"), "{missing}");
                skipped(&format!("everything on the GPU: {missing}"));
            })
            .ok()
    });
    GPU.as_ref()
}

pub fn is_emulated() -> bool {
    gpu().is_some_and(|engine| engine.gpu().unwrap().name == "maskmul emulator")
}

/// An engine for each level of vector instructions that this processor runs, the best last. Even the smallest
/// operation goes to their kernels.
pub fn cpus() -> &'static [Engine] {
    static CPUS: LazyLock<Vec<Engine>> = LazyLock::new(|| {
        let (runs, lacks): (Vec<_>, Vec<_>) = Simd::ALL.into_iter().partition(|&level| level <= Simd::detect());
        lacks.iter().for_each(|level| skipped(&format!("the {level} kernels: this processor lacks them")));
        runs.into_iter()
            .map(|level| Engine::builder().backend(Backend::Cpu).simd(level).direct_limit(0).build().unwrap())
            .collect()
    });
    &CPUS
}

/// A CPU engine with the default settings, which computes small operations entry by entry.
pub fn direct() -> &'static Engine {
    static DIRECT: LazyLock<Engine> = LazyLock::new(|| Engine::builder().backend(Backend::Cpu).build().unwrap());
    &DIRECT
}

pub fn engines() -> impl Iterator<Item = &'static Engine> {
    cpus().iter().chain([direct()]).chain(gpu())
}

/// The rows of `expected.tsv` in a folder of the outside test data, each with the path of its file.
pub fn expected(folder: &str) -> Vec<(PathBuf, HashMap<String, String>)> {
    let Some(root) = std::env::var_os("MASKMUL_TEST_DATA") else {
        skipped(&format!("the files in {folder}/: MASKMUL_TEST_DATA is not set"));
        return Vec::new();
    };
    let folder = Path::new(&root).join(folder);
    let table = std::fs::read_to_string(folder.join("expected.tsv")).unwrap();
    let mut lines = table.lines().map(|line| line.split('\t').map(String::from));
    let names = lines.next().unwrap();
    lines
        .map(|line| names.clone().zip(line).collect::<HashMap<_, _>>())
        .map(|row| (folder.join(&row["file"]), row))
        .collect()
}

/// Runs `work`, and returns what it burbled on this thread.
pub fn with_burble<Out>(work: impl FnOnce() -> Out) -> (Out, Burble) {
    let (out, profile) = burble::record(work);
    (out, Burble(profile))
}

/// A profile, and the questions that tests ask of it.
#[derive(Default)]
pub struct Burble(pub Profile);

impl Burble {
    /// The steps and passes that have `part` in their names.
    pub fn steps(&self, part: &str) -> impl Iterator<Item = &Step> {
        let steps = self.0.operations.iter().flat_map(|operation| &operation.steps);
        steps.flat_map(|step| std::iter::once(step).chain(&step.passes)).filter(move |step| step.name.contains(part))
    }

    pub fn calls(&self, part: &str) -> u64 {
        self.steps(part).map(|step| step.calls).sum()
    }

    pub fn ran(&self, part: &str) -> bool {
        self.calls(part) > 0
    }

    /// The outcome of each decision on a topic.
    pub fn values(&self, topic: &str) -> Vec<&str> {
        let decisions = self.0.decisions().filter(|decision| decision.topic == topic);
        decisions.flat_map(|decision| std::iter::repeat_n(decision.value, decision.times as usize)).collect()
    }

    pub fn decided(&self, topic: &str) -> bool {
        !self.values(topic).is_empty()
    }

    /// Whether some outcome on a topic begins with `start`.
    pub fn chose(&self, topic: &str, start: &str) -> bool {
        self.values(topic).iter().any(|value| value.starts_with(start))
    }

    /// The outcomes on a topic, which are counts.
    pub fn counts(&self, topic: &str) -> Vec<u64> {
        self.values(topic).iter().map(|value| value.parse().unwrap()).collect()
    }
}

impl Display for Burble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps: Vec<_> = self.steps("").map(|step| (step.name, step.calls)).collect();
        let decisions: Vec<_> = self.0.decisions().map(|decision| (decision.topic, decision.value)).collect();
        write!(f, "steps: {steps:?}\ndecisions: {decisions:?}")
    }
}

/// A small seeded generator, for inputs too large for proptest.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        ((u128::from(self.0) * u128::from(limit)) >> 64) as u64
    }

    /// `count` ascending numbers spread over `range`.
    pub fn spread(&mut self, count: u64, range: std::ops::Range<u64>) -> Vec<u64> {
        let gap = (range.end - range.start) / count.max(1);
        (0..count).map(|k| range.start + k * gap + self.below(gap.min(3))).collect()
    }
}

pub type Edges = Vec<(u64, u64)>;

pub fn random_edges(size: u64, count: u64) -> Edges {
    let mut random = Random(size + count);
    (0..count).map(|_| (random.below(size), random.below(size))).collect()
}

/// A square matrix with an entry for each edge. Half of them are `false`, which is an edge like any other.
pub fn pattern_of(size: u64, edges: &Edges) -> Result<Matrix<bool>> {
    Matrix::from_triples_with((size, size), edges.iter().map(|&(from, to)| (from, to, (from + to) % 2 == 0)), First)
}

pub fn properties(cases: u32) -> proptest::test_runner::TestRunner {
    use proptest::test_runner::{Config, RngSeed, TestRunner};
    TestRunner::new(Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })
}

/// Open MPI's launcher, on this machine alone whatever its cores, and with a limit on its time.
#[cfg(all(feature = "cli", feature = "mpi"))]
pub fn mpirun(ranks: usize) -> std::process::Command {
    let mut command = std::process::Command::new("mpirun");
    command.args(["--oversubscribe", "--allow-run-as-root", "--timeout", "120", "--mca", "pml", "ob1"]);
    command.args(["--mca", "btl", "self,vader", "--mca", "btl_vader_single_copy_mechanism", "none"]);
    command.args(["-n", &ranks.to_string()]).stdin(std::process::Stdio::null());
    command
}

/// A file in tests/data.
pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name)
}
