//! The burble: an account of what each operation decided, and of where its time went.
//!
//! There are two ways to get it. [`record`] returns it as data, which prints as a table. It is also a stream of
//! [`tracing`] events and spans with the target `burble`: [`enable`] prints those, and a subscriber of your own can
//! collect them. While nobody listens, it costs a load and a branch for each step. While somebody does, GPU kernels run
//! one at a time, so that each can be timed.
//!
//! ```
//! use maskmul::algebra::{Plus, Times};
//! use maskmul::{Engine, Matrix, burble};
//!
//! let engine = Engine::new()?;
//! let a = Matrix::from_triples((500, 500), (0..500).map(|row| (row, (row + 1) % 500, 2.0)))?;
//! let (square, profile) = burble::record(|| a.mxm(&a, (Plus, Times)).eval(&engine));
//! assert_eq!(square?.entries(), 500);
//! assert_eq!(profile.operations[0].name, "mxm");
//! println!("{profile}");
//! # Ok::<(), maskmul::Error>(())
//! ```

mod events;
mod ledger;
#[cfg(feature = "subscriber")]
mod printer;
mod profile;
mod table;
mod timers;

pub use ledger::record;
pub(crate) use ledger::{decide, is_on, is_timing, on_another_thread, operation};
#[cfg(feature = "subscriber")]
pub use printer::{enable, printer};
pub use profile::{Activity, Decision, Operation, Profile, Step};
pub use timers::host_operation;
pub(crate) use timers::{Timer, on_host, timed, timed_on_gpu};

/// The `tracing` target of every burble event and span.
pub const TARGET: &str = "burble";

/// Reports a decision or a finding: `say!(topic, value, "a sentence", ...)`.
///
/// The topic and the value are for programs, and the sentence is for people. Nothing is formatted while nobody listens.
macro_rules! say {
    ($topic:expr, $value:expr, $($sentence:tt)+) => {
        if $crate::burble::is_on() {
            $crate::burble::decide($topic, &$value, format_args!($($sentence)+));
        }
    };
}
pub(crate) use say;
