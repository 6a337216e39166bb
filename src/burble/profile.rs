//! The burble as data: operations, their steps, and what they decided.

use std::fmt::{self, Display};

use indexmap::IndexMap;
use serde::Serialize;

/// Where the time of a run went. It prints as a table.
///
/// Calls of the same operation are added together, and so are repeats of a step within one.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Profile {
    /// The time of the whole run, which includes what the program did between operations.
    pub seconds: f64,
    /// The operations, in the order of their first calls.
    pub operations: Vec<Operation>,
    #[serde(serialize_with = "serialize_decisions")]
    decisions: IndexMap<(&'static str, String), u64>,
}

/// A call that a program makes, such as `mxm`, `update` or `read`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Operation {
    /// An expression is named after the operation that its last chain of element-wise steps starts from.
    pub name: &'static str,
    /// How often it was called.
    pub calls: u64,
    /// The time of all the calls.
    pub seconds: f64,
    /// What that time went on. No moment belongs to two steps.
    pub steps: Vec<Step>,
}

/// A part of an operation: a kernel, or some work around the kernels.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// Such as `dot3`, `plan` or `upload`.
    pub name: &'static str,
    /// The kind of work.
    pub activity: Activity,
    /// How often it ran.
    pub calls: u64,
    /// The time of all those runs, with that of the passes.
    pub seconds: f64,
    /// How many of `unit` it handled, or zero if it does not count anything.
    pub count: u64,
    /// Such as `entries` or `terms`.
    pub unit: &'static str,
    /// The bytes that it had to read and write, each counted once. It is zero where that is not known.
    pub bytes: u64,
    /// The passes of a kernel that are timed apart. On the GPU, each is a launch and has the device's time.
    pub passes: Vec<Step>,
}

/// The kinds of work that a [`Step`] can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Activity {
    /// A kernel on the CPU.
    Cpu,
    /// A kernel on the GPU.
    Gpu,
    /// Other work on the host, such as planning or reading a file.
    Host,
    /// Getting memory and giving it back.
    Allocation,
    /// Compiling kernels, or loading them from the cache.
    Compilation,
    /// Copying between the host and the GPU, or between ranks.
    Transfer,
    /// Waiting for the GPU to start or to answer, or for threads to wake.
    Waiting,
}

/// Something that operations chose or found, such as the topic `method` with the value `dot products`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Decision<'a> {
    /// What was to be decided.
    pub topic: &'static str,
    /// The outcome.
    pub value: &'a str,
    /// How often that was the outcome.
    pub times: u64,
}

impl Profile {
    /// Every different decision, in the order in which each was first made.
    pub fn decisions(&self) -> impl Iterator<Item = Decision<'_>> {
        list_decisions(&self.decisions)
    }

    /// The time that no operation accounts for: the program's own work, and that of algorithms between their operations.
    pub fn seconds_between_operations(&self) -> f64 {
        remainder(self.seconds, self.operations.iter().map(|operation| operation.seconds))
    }

    /// Adds another run to this one.
    pub fn merge(&mut self, other: Self) {
        self.seconds += other.seconds;
        for operation in other.operations {
            self.add_operation(operation);
        }
        for (decision, times) in other.decisions {
            *self.decisions.entry(decision).or_default() += times;
        }
    }

    pub(super) fn add_operation(&mut self, more: Operation) {
        let Some(operation) = self.operations.iter_mut().find(|operation| operation.name == more.name) else {
            return self.operations.push(more);
        };
        operation.calls += more.calls;
        operation.seconds += more.seconds;
        for step in more.steps {
            step.add_to(&mut operation.steps);
        }
    }

    pub(super) fn add_decision(&mut self, topic: &'static str, value: String) {
        *self.decisions.entry((topic, value)).or_default() += 1;
    }
}

fn list_decisions<'a>(decisions: &'a IndexMap<(&'static str, String), u64>) -> impl Iterator<Item = Decision<'a>> {
    decisions.iter().map(|((topic, value), &times)| Decision { topic, value, times })
}

fn serialize_decisions<S: serde::Serializer>(
    decisions: &IndexMap<(&'static str, String), u64>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(list_decisions(decisions))
}

impl Operation {
    /// The time that no step accounts for.
    pub fn unexplained_seconds(&self) -> f64 {
        remainder(self.seconds, self.steps.iter().map(|step| step.seconds))
    }
}

impl Step {
    /// One run, whose time is not known yet.
    pub(super) fn new(name: &'static str, activity: Activity) -> Self {
        Self { name, activity, calls: 1, seconds: 0.0, count: 0, unit: "", bytes: 0, passes: Vec::new() }
    }

    /// The achieved bandwidth, if the bytes are known.
    pub fn bytes_per_second(&self) -> Option<f64> {
        (self.bytes > 0 && self.seconds > 0.0).then(|| self.bytes as f64 / self.seconds)
    }

    /// The time that a kernel spent on the host, outside its passes.
    pub(super) fn seconds_outside_passes(&self) -> f64 {
        remainder(self.seconds, self.passes.iter().map(|pass| pass.seconds))
    }

    /// Adds this step to its like among `steps`, or appends it.
    pub(super) fn add_to(self, steps: &mut Vec<Self>) {
        let is_alike =
            |step: &&mut Self| (step.name, step.activity, step.unit) == (self.name, self.activity, self.unit);
        let Some(step) = steps.iter_mut().find(is_alike) else { return steps.push(self) };
        step.calls += self.calls;
        step.seconds += self.seconds;
        step.count = step.count.saturating_add(self.count);
        step.bytes = step.bytes.saturating_add(self.bytes);
        for pass in self.passes {
            pass.add_to(&mut step.passes);
        }
    }
}

impl Display for Activity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What is left of a time when its parts are taken away. Rounding cannot make it negative.
fn remainder(whole: f64, parts: impl Iterator<Item = f64>) -> f64 {
    (whole - parts.sum::<f64>()).max(0.0)
}
