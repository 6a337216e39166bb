//! Declares types, monoids and semirings to the templates.

use super::ValuesParam;
use crate::Result;
use crate::algebra::{
    Any, DynMonoid, DynSemiring, Function, Pair, Plus, Scalar, Semiring, Terminal, Type, cuda_literal,
};
use crate::device::{Device, Prelude};
use crate::kernel::Product;
use crate::storage::{Array, Core, Values, offset_type};

/// A prelude that declares `Offset`, the type of a position among a matrix's entries.
pub(in crate::gpu) fn offset_prelude(offset: Type) -> Prelude {
    Prelude::new().element("Offset", offset)
}

/// The type that holds the positions of a core's entries or places.
pub(in crate::gpu) fn offset_type_of(core: &Core) -> Type {
    match core.pattern() {
        Some(pattern) => pattern.offsets.ty(),
        None => offset_type(core.places()),
    }
}

/// The type of offset that serves wherever one of these does.
pub(in crate::gpu) fn widest_offset(offsets: &[Type]) -> Type {
    if offsets.contains(&Type::U64) { Type::U64 } else { Type::U32 }
}

/// A plain CUDA type as large as `ty`, so that kernels which only move values are compiled once for each size.
pub(in crate::gpu) fn same_size_type(ty: Type) -> &'static str {
    match ty.size() {
        1 => Type::U8.cuda(),
        2 => Type::U16.cuda(),
        4 => Type::U32.cuda(),
        8 => Type::U64.cuda(),
        16 => "Wide<2>",
        _ => "Wide<4>",
    }
}

/// The size of a `Partial` of `common/monoid.cuh`: a value in whole words, and one word more.
pub(in crate::gpu) fn partial_bytes(ty: Type) -> usize {
    ty.size().next_multiple_of(8) + 8
}

/// The CUDA body of an operator.
///
/// `value::plus` is never fused with a multiplication, which keeps operators of several steps exactly commutative. The
/// sum of two real numbers has no other step. So it is a plain `+`, and a product's terms are fused multiply-adds.
pub(in crate::gpu) fn cuda_body(function: &Function) -> String {
    let is_real_sum = function.is::<Plus>() && matches!(function.ty, Type::F32 | Type::F64);
    if is_real_sum { "return x + y;".into() } else { function.cuda() }
}

/// Adds what `common/monoid.cuh` needs.
pub(in crate::gpu) fn with_monoid(prelude: Prelude, monoid: &DynMonoid) -> Prelude {
    let returning = |value| format!("return {};", cuda_literal(value));
    let terminal = match monoid.terminal {
        Terminal::At(value) => value,
        _ => Scalar::zero(monoid.ty()),
    };
    prelude
        .element("T", monoid.ty())
        .function("add(T x, T y)", cuda_body(&monoid.function))
        .function("neutral()", returning(monoid.neutral))
        .function("terminal()", returning(terminal))
        .flag("HasTerminal", matches!(monoid.terminal, Terminal::At(_)))
        .flag("IsAnyMonoid", monoid.terminal == Terminal::Always)
}

/// Adds the monoid, and `multiply`. If `flipxy`, the first argument of `multiply` is the multiplier's `y`.
pub(in crate::gpu) fn with_semiring(prelude: Prelude, semiring: &DynSemiring, flipxy: bool) -> Prelude {
    // A multiplier that commutes is never flipped, so that both orders share their kernels.
    let signature = if flipxy && !semiring.multiply.commutes { "multiply(T y, T x)" } else { "multiply(T x, T y)" };
    with_monoid(prelude, &semiring.add).function(signature, cuda_body(&semiring.multiply))
}

/// What the kernels of a saxpy or an SpMM compute with.
#[derive(Clone)]
pub(in crate::gpu) struct Arithmetic {
    pub(in crate::gpu) semiring: DynSemiring,
    pub(in crate::gpu) flipxy: bool,
    /// The result's values, if it is iso. The kernels then compute only its pattern.
    pub(in crate::gpu) iso: Option<Values>,
}

impl Arithmetic {
    pub(in crate::gpu) fn of(job: &dyn Product) -> Self {
        match job.iso_result() {
            Some(iso) => Self::pattern_only(iso),
            None => Self { semiring: *job.semiring(), flipxy: job.flipxy(), iso: None },
        }
    }

    /// Every product with an iso result has the same kernels, whatever its semiring.
    pub(in crate::gpu) fn pattern_only(iso: Values) -> Self {
        Self { semiring: Semiring::<bool>::new(Any, Pair).semiring, flipxy: false, iso: Some(iso) }
    }

    /// Declares `Offset`, the semiring and `StoresValues`.
    pub(in crate::gpu) fn prelude(&self, offset: Type) -> Prelude {
        with_semiring(offset_prelude(offset), &self.semiring, self.flipxy).flag("StoresValues", self.iso.is_none())
    }

    /// An operand's values. They are not uploaded if the result is iso.
    pub(in crate::gpu) fn operand<'a>(&self, device: &'a Device, values: &'a Values) -> Result<ValuesParam<'a>> {
        if self.iso.is_some() { Ok(ValuesParam::UNREAD) } else { ValuesParam::new(device, values) }
    }

    /// Room for `len` values of the result, unless it is iso.
    pub(in crate::gpu) fn allocate(&self, device: &Device, len: usize) -> Result<Values> {
        match &self.iso {
            Some(iso) => Ok(iso.clone()),
            None => Ok(Values::Each(Array::allocate(device, self.semiring.ty(), len)?)),
        }
    }
}

/// The bytes of shared memory that a block may ask for, by compute capability. They come from a table, and not from
/// the driver, so that the cache can be filled on a machine with no GPU.
pub(in crate::gpu) fn max_shared_memory(capability: u32) -> usize {
    let kibibytes = match capability {
        ..80 => 64,
        80 | 87 => 163,
        90 | 100 | 103 => 227,
        _ => 99,
    };
    kibibytes << 10
}
