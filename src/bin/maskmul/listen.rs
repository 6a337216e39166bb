//! Where warnings, the burble and the timeline go.

use maskmul::burble;
use tracing_subscriber::filter::{FilterExt, LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::args::Options;
use crate::fold::Fold;
use crate::timeline::Timeline;

/// Sends warnings, and the burble if it was asked for, to standard error, and starts any timeline.
///
/// A rank that does not lead gives only warnings, and none of those about files, which every rank has.
pub fn listen(options: &Options, leads: bool) -> Option<Timeline> {
    let level = if options.burble && leads { LevelFilter::INFO } else { LevelFilter::WARN };
    let level_for_files = if leads { level } else { LevelFilter::OFF };
    let printed = Targets::new().with_default(level).with_target("maskmul::io", level_for_files);

    let timeline = if leads { options.trace.as_deref().map(Timeline::new) } else { None };
    let recorded = Targets::new().with_target(burble::TARGET, LevelFilter::DEBUG);
    let recorder = timeline.clone().map(|timeline| timeline.with_filter(recorded));

    tracing_subscriber::registry()
        .with(burble::printer().with_filter(printed.and(Fold::default())))
        .with(recorder)
        .init();
    timeline
}
