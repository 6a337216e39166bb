//! Hands the selects and the top-k of a [`RowFilter`] to `saxpy/filter.cuh`.

use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, Flag, Prelude, parameters};
use crate::gpu::common::{AxisParam, DeviceAxis};
use crate::kernel::{Predicate, RowFilter, TopK};
use crate::storage::Layout;

/// The words of a select's scalar, which is of a built-in type.
const SCALAR_WORDS: usize = 2;

parameters! {
    /// `Filter` in `saxpy/filter.cuh`. The scalars are parameters, so a new threshold compiles nothing.
    pub(super) struct Filter<'a> {
        major: AxisParam<'a>,
        minor: AxisParam<'a>,
        scalars: [u64; 8],
        best_count: usize,
        largest: Flag,
    }
}

/// A filter, with the axes that its positional selects read.
#[derive(Default)]
pub(super) struct DeviceFilter {
    filter: RowFilter,
    major: DeviceAxis,
    minor: DeviceAxis,
}

impl DeviceFilter {
    pub(super) fn new(filter: &RowFilter) -> Self {
        let mut on_device = Self { filter: filter.clone(), ..Self::default() };
        if let Some(positional) = filter.predicates.iter().find(|predicate| predicate.op.function.is_positional()) {
            on_device.major = DeviceAxis::major(&positional.op);
            on_device.minor = DeviceAxis::minor(&positional.op);
        }
        on_device
    }

    pub(super) fn on_host(&self) -> &RowFilter {
        &self.filter
    }

    pub(super) fn selects(&self) -> bool {
        !self.filter.predicates.is_empty()
    }

    pub(super) fn top(&self) -> Option<TopK> {
        self.filter.top
    }

    pub(super) fn keeps_all(&self) -> bool {
        !self.selects() && self.top().is_none()
    }

    /// The entries that the top-k keeps of vectors of this width. All counts past the width mean the same.
    pub(super) fn best_count(&self, width: usize) -> usize {
        self.top().map_or(0, |top| top.count.min(width as u64 + 1) as usize)
    }

    /// The parameter for vectors of this width.
    pub(super) fn param<'a>(&'a self, device: &'a Device, width: usize) -> Result<Filter<'a>> {
        let mut scalars = [0; SCALAR_WORDS * RowFilter::MAX_PREDICATES];
        for (words, predicate) in scalars.chunks_mut(SCALAR_WORDS).zip(&self.filter.predicates) {
            words.copy_from_slice(&predicate.scalar.words[..SCALAR_WORDS]);
        }
        Ok(Filter {
            major: self.major.param(device)?,
            minor: self.minor.param(device)?,
            scalars,
            best_count: self.best_count(width),
            largest: self.top().is_some_and(|top| top.largest).into(),
        })
    }

    /// Adds `passes` and the flags that describe the filter to a prelude that has `T`.
    pub(super) fn declare(&self, mut prelude: Prelude) -> Prelude {
        let predicates = &self.filter.predicates;
        let mut tests = vec!["true".to_string()];
        for (number, predicate) in predicates.iter().enumerate() {
            let function = &predicate.op.function;
            let ty = function.ty.cuda();
            let signature = format!("select_{number}({ty} x, {ty} y, long long row, long long col)");
            prelude = prelude.function_giving(ty, &signature, function.cuda());
            tests.push(test(number, predicate));
        }
        let signature = "passes(T value, long long major, long long minor, const u64* scalars)";
        prelude
            .function_giving("bool", signature, format_args!("return {};", tests.join(" && ")))
            .flag("Selects", self.selects())
            .flag("KeepsBest", self.top().is_some())
            .flag("Positional", predicates.iter().any(|predicate| predicate.op.function.is_positional()))
            .flag("HasHyperlist", self.major.has_hyperlist() || self.minor.has_hyperlist())
    }
}

/// The CUDA expression, within `passes`, for one select.
fn test(number: usize, Predicate { op, .. }: &Predicate) -> String {
    let ty = op.function.ty.cuda();
    let value = if op.reads_scanned() { format!("cast<{ty}>(value)") } else { "{}".into() };
    let first_word = SCALAR_WORDS * number;
    let scalar = format!("from_words<{ty}>(scalars[{first_word}], scalars[{}], 0, 0)", first_word + 1);
    let (x, y) = if op.flipxy { (scalar, value) } else { (value, scalar) };
    let position = if op.layout == Layout::ByRow { "major, minor" } else { "minor, major" };
    let (result, truth) = (op.function.output.cuda(), Type::Bool.cuda());
    format!("cast<{truth}>(cast<{result}>(select_{number}({x}, {y}, {position})))")
}
