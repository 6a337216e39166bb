//! Declares types and operators to the templates, and turns values into their parameters.

use crate::Result;
use crate::algebra::{Any, DynMonoid, DynSemiring, Pair, Scalar, Semiring, Terminal, Type, cuda_literal};
use crate::device::{Device, Source, Template};
use crate::kernel::Product;
use crate::storage::{Array, Core, Values, offset_type};

/// A source whose positions are of type `offset`.
pub(super) fn positioned(template: Template, offset: Type) -> Source {
    Source::new(template).typed("Offset", offset)
}

/// The type of offset that serves all of these cores, and `count` more positions.
pub(super) fn common_offset<'a>(cores: impl IntoIterator<Item = &'a Core>, count: usize) -> Type {
    let own = |core: &Core| core.pattern().map_or(offset_type(core.places()), |pattern| pattern.offsets.ty());
    cores.into_iter().map(own).find(|&ty| ty == Type::U64).unwrap_or(offset_type(count))
}

/// A plain type as large as `ty`, so that kernels which only move values are compiled once for each size.
pub(super) fn carrier(ty: Type) -> &'static str {
    match ty.size() {
        1 => Type::U8.cuda(),
        2 => Type::U16.cuda(),
        4 => Type::U32.cuda(),
        8 => Type::U64.cuda(),
        16 => "Wide<2>",
        _ => "Wide<4>",
    }
}

/// Adds what `sum.cuh` needs.
pub(super) fn with_monoid(source: Source, monoid: &DynMonoid) -> Source {
    let terminal = if let Terminal::At(value) = monoid.terminal { Some(value) } else { None };
    // A plain sum may be fused with the product before it, which `value::plus` never is.
    let is_fusable = monoid.function.is::<crate::algebra::Plus>() && matches!(monoid.ty(), Type::F32 | Type::F64);
    let returning = |value| format!("return {};", cuda_literal(value));
    source
        .typed("T", monoid.ty())
        .function("add(T x, T y)", if is_fusable { "return x + y;".into() } else { monoid.function.cuda() })
        .function("neutral()", returning(monoid.neutral))
        .function("terminal()", returning(terminal.unwrap_or(Scalar::zero(monoid.ty()))))
        .constant("HasTerminal", terminal.is_some())
        .constant("AnyTermEnds", monoid.terminal == Terminal::Always)
}

/// Adds the monoid, and `multiply`, whose first parameter is the right operand if `flipxy`.
pub(super) fn with_ring(source: Source, semiring: &DynSemiring, flipxy: bool) -> Source {
    let signature = if flipxy && !semiring.multiply.commutes { "multiply(T y, T x)" } else { "multiply(T x, T y)" };
    with_monoid(source, &semiring.add).function(signature, semiring.multiply.cuda())
}

/// What the kernels of a row-wise job compute with. All that have an iso result share theirs.
pub(super) struct Arithmetic {
    pub(super) semiring: DynSemiring,
    pub(super) flipxy: bool,
    pub(super) iso: Option<Values>,
}

impl Arithmetic {
    pub(super) fn of(job: &dyn Product) -> Self {
        job.iso_result().map_or(Self { semiring: *job.semiring(), flipxy: job.flipxy(), iso: None }, Self::existence)
    }

    pub(super) fn existence(iso: Values) -> Self {
        Self { semiring: Semiring::<bool>::new(Any, Pair).semiring, flipxy: false, iso: Some(iso) }
    }

    pub(super) fn source(&self, template: Template, offset: Type) -> Source {
        with_ring(positioned(template, offset), &self.semiring, self.flipxy).constant("Stores", self.iso.is_none())
    }

    /// The `Values<T>` of the left and the right operand.
    pub(super) fn operands(&self, device: &Device, job: &dyn Product) -> Result<Vec<u64>> {
        let unread = Values::Iso(Scalar::TRUE);
        let [left, right] =
            <[_; 2]>::from(job.values()).map(|own| values(device, if self.iso.is_some() { &unread } else { own }));
        Ok([left?, right?].concat())
    }

    /// Room for the result's values, unless it is iso.
    pub(super) fn allocate(&self, device: &Device, len: usize) -> Result<Values> {
        self.iso.clone().map_or_else(|| Array::allocate(device, self.semiring.ty(), len).map(Values::Each), Ok)
    }
}

/// `Literal` in `value.cuh`.
pub(super) fn literal(value: &Scalar) -> &[u64] {
    &value.words[..value.ty.size().div_ceil(8)]
}

/// `Values` in `value.cuh`.
pub(super) fn values(device: &Device, values: &Values) -> Result<Vec<u64>> {
    Ok([&[Array::address(values.each(), device)?], literal(&values.iso().unwrap_or(Scalar::zero(values.ty())))]
        .concat())
}

/// The shared memory that a block may ask for, by compute capability. It comes from a table, and not from the
/// driver, so that the cache can be filled on a machine with no GPU.
pub(super) fn most_shared_memory(capability: u32) -> usize {
    let kibibytes = match capability {
        ..80 => 64,
        80 | 87 => 163,
        90 | 100 | 103 => 227,
        _ => 99,
    };
    kibibytes << 10
}
