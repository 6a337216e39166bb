//! The account of the operation that a thread is running.
//!
//! Only the thread that leads an operation has its ledger. So what other threads do for it is not reported twice: their
//! time lies within a step of the leader's.

use std::cell::{Cell, RefCell};
use std::fmt::{self, Display};
use std::time::Instant;

use tracing::span::EnteredSpan;

use super::{Activity, Operation, Profile, Step, Timer, events};

/// An operation says so many different things on one topic. The rest are folded, and so are repeats.
const MAX_SENTENCES_ON_TOPIC: usize = 8;
/// The same limit, for the sentences on a topic that report the same value.
const MAX_SENTENCES_ON_VALUE: usize = 2;

thread_local! {
    /// Whether this thread has a ledger. It has no destructor, so it is quick to read.
    static IS_TIMING: Cell<bool> = const { Cell::new(false) };
    static LEDGER: RefCell<Option<Ledger>> = const { RefCell::new(None) };
    /// Whether this thread is within [`record`], and what that has collected.
    static IS_RECORDING: Cell<bool> = const { Cell::new(false) };
    static RECORDED: RefCell<Option<Profile>> = const { RefCell::new(None) };
}

#[derive(Default)]
pub(super) struct Ledger {
    /// The steps that have ended.
    steps: Vec<Step>,
    /// The seconds of those steps, and of the passes of the kernel that is running.
    pub(super) accounted: f64,
    /// The passes that have ended, while a kernel runs.
    pub(super) passes: Option<Vec<Step>>,
    /// True while decisions are of no interest to the user.
    pub(super) is_quiet: bool,
    /// The decisions, if the operation is being recorded.
    decisions: Option<Profile>,
    /// The decisions that were not folded.
    said: Vec<Said>,
    folded_decisions: u64,
}

struct Said {
    topic: &'static str,
    value: String,
    sentence: String,
}

impl Ledger {
    /// Adds a step that has ended. Its seconds are only those that no other step or pass has.
    pub(super) fn add(&mut self, mut step: Step) {
        self.accounted += step.seconds;
        step.seconds += step.passes.iter().map(|pass| pass.seconds).sum::<f64>();
        match &mut self.passes {
            Some(passes) if matches!(step.activity, Activity::Cpu | Activity::Gpu) => step.add_to(passes),
            _ => step.add_to(&mut self.steps),
        }
    }

    /// Notes a decision, and returns whether its sentence is to be folded.
    fn add_decision(&mut self, topic: &'static str, value: &str, sentence: &str) -> bool {
        if let Some(profile) = &mut self.decisions {
            profile.add_decision(topic, value.into());
        }
        let on_topic = || self.said.iter().filter(|earlier| earlier.topic == topic);
        let is_repeat = on_topic().any(|earlier| earlier.sentence == sentence);
        let on_value = on_topic().filter(|earlier| earlier.value == value).count();
        if !is_repeat && on_topic().count() < MAX_SENTENCES_ON_TOPIC && on_value < MAX_SENTENCES_ON_VALUE {
            self.said.push(Said { topic, value: value.into(), sentence: sentence.into() });
            return false;
        }
        self.folded_decisions += u64::from(!is_repeat);
        true
    }
}

/// Whether this thread leads an operation whose steps are being timed.
pub(crate) fn is_timing() -> bool {
    IS_TIMING.get()
}

/// Whether anybody listens.
pub(crate) fn is_on() -> bool {
    is_timing() || IS_RECORDING.get() || events::has_listener()
}

/// Calls `change` with this thread's ledger, if it has one.
pub(super) fn with_ledger<Out>(change: impl FnOnce(&mut Ledger) -> Out) -> Option<Out> {
    if is_timing() { LEDGER.with_borrow_mut(|ledger| ledger.as_mut().map(change)) } else { None }
}

fn replace_ledger(ledger: Option<Ledger>) -> Option<Ledger> {
    IS_TIMING.set(ledger.is_some());
    LEDGER.replace(ledger)
}

/// An operation under way. It is reported when this is dropped.
#[must_use]
pub(crate) struct OpenOperation {
    name: &'static str,
    start: Instant,
    _span: EnteredSpan,
}

/// Begins an operation, unless nobody listens. One that is called by another is part of that.
pub(crate) fn operation(name: &'static str) -> Option<OpenOperation> {
    if is_timing() || !is_on() {
        return None;
    }
    events::begin(name);
    let span = events::span(name);
    replace_ledger(Some(Ledger { decisions: IS_RECORDING.get().then(Profile::default), ..Ledger::default() }));
    Some(OpenOperation { name, start: Instant::now(), _span: span })
}

impl Drop for OpenOperation {
    fn drop(&mut self) {
        let seconds = self.start.elapsed().as_secs_f64();
        let Some(ledger) = replace_ledger(None) else { return };
        let operation = Operation { name: self.name, calls: 1, seconds, steps: ledger.steps };
        events::end(&operation, ledger.folded_decisions);
        RECORDED.with_borrow_mut(|recorded| {
            if let (Some(profile), Some(decisions)) = (recorded, ledger.decisions) {
                profile.add_operation(operation);
                profile.merge(decisions);
            }
        });
    }
}

/// What `say!` calls.
pub(crate) fn decide(topic: &'static str, value: &dyn Display, sentence: fmt::Arguments<'_>) {
    if with_ledger(|ledger| ledger.is_quiet) == Some(true) {
        return;
    }
    let _timer = Timer::unseen("burble", Activity::Host);
    let value = value.to_string();
    let sentence = sentence.to_string();
    let is_folded = with_ledger(|ledger| ledger.add_decision(topic, &value, &sentence));
    events::decision(topic, &value, &sentence, is_folded.unwrap_or(false));
}

/// Runs `work`, and returns its result with the burble of the operations that it called on this thread.
///
/// It needs no `tracing` subscriber, and prints nothing. If one call is within another, both get those operations.
pub fn record<Out>(work: impl FnOnce() -> Out) -> (Out, Profile) {
    /// Puts the enclosing recording back, even after a panic.
    struct Outer(Option<Profile>);

    impl Drop for Outer {
        fn drop(&mut self) {
            IS_RECORDING.set(self.0.is_some());
            RECORDED.set(self.0.take());
        }
    }

    let mut outer = Outer(RECORDED.replace(Some(Profile::default())));
    IS_RECORDING.set(true);
    let start = Instant::now();
    let out = work();
    let mut profile = RECORDED.take().unwrap_or_default();
    if let Some(outer) = &mut outer.0 {
        outer.merge(profile.clone());
    }
    profile.seconds = start.elapsed().as_secs_f64();
    (out, profile)
}

/// Has `work` lead this thread's operation on another thread. `hand_over` must call its argument there, and wait for it.
pub(crate) fn on_another_thread<Out: Send>(
    hand_over: impl FnOnce(&mut (dyn FnMut() + Send)),
    work: impl FnOnce() -> Out + Send,
) -> Out {
    /// Swaps a ledger with the thread's own, and back again even after a panic.
    struct Swapped<'a>(&'a mut Option<Ledger>);

    impl Drop for Swapped<'_> {
        fn drop(&mut self) {
            *self.0 = replace_ledger(self.0.take());
        }
    }

    let listener = tracing::dispatcher::get_default(Clone::clone);
    let mut ledger = replace_ledger(None);
    let start = ledger.is_some().then(Instant::now);
    let mut work = Some(work);
    let mut out = None;
    let mut seconds_of_work = 0.0;
    hand_over(&mut || {
        ledger = replace_ledger(ledger.take());
        let _swapped = Swapped(&mut ledger);
        let began = start.map(|_| Instant::now());
        out = work.take().map(|work| tracing::dispatcher::with_default(&listener, work));
        seconds_of_work = began.map_or(0.0, |began| began.elapsed().as_secs_f64());
    });
    if let (Some(ledger), Some(start)) = (&mut ledger, start) {
        let seconds = start.elapsed().as_secs_f64() - seconds_of_work;
        ledger.add(Step { seconds, ..Step::new("wake the engine's threads", Activity::Waiting) });
    }
    replace_ledger(ledger);
    out.expect("the work was called")
}
