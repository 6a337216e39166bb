//! Declares a chain to `ewise/chain.cuh`, and gives it its operands.

use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, Offset, Prelude, Ptr, Untyped, parameters};
use crate::gpu::common::{
    AxisParam, DeviceAxis, Literal, Pointers, ValuesParam, cuda_body, offset_type_of, widest_offset, with_offsets,
};
use crate::kernel::{Chain, Combine, EwiseKind, EwiseOp, Link, Lookup};
use crate::storage::{Core, Layout, Pattern};

pub(super) const MAX_OPERANDS: usize = Chain::MAX_OPERANDS;

parameters! {
    pub(super) struct OperandArrays<'a> {
        values: Ptr<'a, Untyped>,
        iso: Literal,
        present: Ptr<'a, bool>,
        offsets: Ptr<'a, Offset>,
        indices: Ptr<'a, u32>,
        vector_stride: usize,
        index_stride: usize,
    }

    /// `Inputs` in `ewise/chain.cuh`.
    pub(super) struct Inputs<'a> { operands: Operands<'a>, major: AxisParam<'a>, minor: AxisParam<'a> }
}

type Operands<'a> = [OperandArrays<'a>; MAX_OPERANDS];

/// Whether anything reads the values of a link.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ValueUse {
    Read,
    Unread,
}

impl ValueUse {
    pub(super) fn read_if(is_read: bool) -> Self {
        if is_read { Self::Read } else { Self::Unread }
    }
}

struct Operand<'a> {
    core: &'a Core,
    lookup: Lookup,
    value_use: ValueUse,
}

impl Operand<'_> {
    fn bytes_read(&self) -> usize {
        if self.value_use == ValueUse::Read { self.core.values.bytes_per_place() } else { 0 }
    }
}

/// A chain as CUDA types, with its operands and operators in the order of their numbers there.
pub(super) struct Declaration<'a> {
    pub(super) offset: Type,
    chain: &'a Chain,
    operands: Vec<Operand<'a>>,
    operators: Vec<&'a EwiseOp>,
    last_link: String,
}

impl<'a> Declaration<'a> {
    /// `result_use` says whether the kernel reads the values of the last link.
    pub(super) fn new(chain: &'a Chain, result_use: ValueUse) -> Self {
        let offset = offset_type_of(&chain.domain);
        let mut declaration =
            Self { offset, chain, operands: Vec::new(), operators: Vec::new(), last_link: String::new() };
        declaration.last_link = declaration.declare(&chain.result, result_use);
        declaration
    }

    /// The bytes that the chain loads of each of the domain's values, which are those of its first operand.
    pub(super) fn domain_bytes_read(&self) -> usize {
        self.operands[0].bytes_read()
    }

    /// True if an operator or a lookup needs each entry's vector and index.
    pub(super) fn needs_vectors(&self) -> bool {
        self.chain.result.positional_op().is_some()
            || self.operands.iter().any(|operand| operand.lookup != Lookup::Same)
    }

    /// About the bytes of registers that each position takes.
    pub(super) fn bytes_per_position(&self) -> usize {
        let searches = self.operands.iter().filter(|operand| operand.lookup == Lookup::Search).count();
        self.operands.iter().map(Operand::bytes_read).sum::<usize>() + searches * size_of::<u64>()
    }

    /// Adds `Chain`, `NeedsVectors` and what `ewise/chain.cuh` needs to a prelude that has `Offset`.
    pub(super) fn prelude(&self, mut prelude: Prelude) -> Prelude {
        let positional = self.chain.result.positional_op();
        prelude = prelude
            .flag("NeedsVectors", self.needs_vectors())
            .flag("Positional", positional.is_some())
            .flag("ByRow", positional.is_some_and(|op| op.layout == Layout::ByRow))
            .flag(
                "HasHyperlist",
                positional.is_some_and(|op| op.major.hyperlist.is_some() || op.minor.hyperlist.is_some()),
            )
            .include("ewise/chain.cuh");
        for operand in self.operands.iter().filter(|operand| operand.value_use == ValueUse::Read) {
            prelude = prelude.declare(operand.core.values.ty());
        }
        for (number, op) in self.operators.iter().enumerate() {
            let function = &op.function;
            prelude = prelude.declare(function.ty).declare(op.output).structure(
                &format!("Operator{number}"),
                Prelude::new()
                    .alias("T", function.ty.cuda())
                    .alias("Result", function.output.cuda())
                    .alias("Out", op.output.cuda())
                    .member(format_args!("constexpr bool FlipXY = {};", op.flipxy))
                    .member(format_args!(
                        "__device__ T apply(T x, T y, long long row, long long col) {{ {}\n}}",
                        cuda_body(function)
                    )),
            );
        }
        prelude.alias("Chain", &self.last_link)
    }

    /// Makes on the device what the operands lack there.
    pub(super) fn resident(&self, device: &Device) -> Result<Resident<'_>> {
        let mut searched = Vec::new();
        for operand in &self.operands {
            let pattern = operand.core.pattern().filter(|_| operand.lookup == Lookup::Search);
            searched.push(pattern.map(|pattern| with_offsets(device, pattern, self.offset)).transpose()?);
        }
        let positional = self.chain.result.positional_op();
        let major = positional.map(DeviceAxis::major).unwrap_or_default();
        let minor = positional.map(DeviceAxis::minor).unwrap_or_default();
        Ok(Resident { operands: &self.operands, searched, major, minor })
    }

    /// The CUDA type of a link.
    fn declare(&mut self, link: &'a Link, value_use: ValueUse) -> String {
        match link {
            Link::Operand(core, lookup) => self.declare_operand(Operand { core, lookup: *lookup, value_use }),
            Link::Cast(input, ty) => format!("Cast<{}, {}>", self.declare(input, value_use), ty.cuda()),
            Link::Combine(combine) => self.declare_combine(combine, value_use),
        }
    }

    fn declare_operand(&mut self, operand: Operand<'a>) -> String {
        let core = operand.core;
        let is_read = operand.value_use == ValueUse::Read;
        let ty = if is_read { core.values.ty() } else { Type::Bool }.cuda();
        let is_iso = !is_read || core.values.iso().is_some();
        let lookup = match operand.lookup {
            Lookup::Same => "SamePosition",
            Lookup::Search => "Search",
            Lookup::Strided { .. } => "Strided",
        };
        if operand.lookup == Lookup::Search {
            self.offset = widest_offset(&[self.offset, offset_type_of(core)]);
        }
        let number = self.operands.len();
        self.operands.push(operand);
        format!("Operand<{number}, {ty}, Lookup::{lookup}, {is_iso}, {}>", core.present().is_some())
    }

    fn declare_combine(&mut self, combine: &'a Combine, value_use: ValueUse) -> String {
        let is_read = value_use == ValueUse::Read;
        let op = combine.op.as_ref();
        let keeps_lone_values = is_read && combine.kind == EwiseKind::Union && op.is_some();
        let passes_values_on = is_read && combine.computes().is_none();
        let reads_scanned = keeps_lone_values || passes_values_on || op.is_some_and(EwiseOp::reads_scanned);
        let reads_probed = keeps_lone_values || op.is_some_and(EwiseOp::reads_probed);
        let scanned = self.declare(&combine.scanned, ValueUse::read_if(reads_scanned));
        let probed = self.declare(&combine.probed, ValueUse::read_if(reads_probed));
        let keep = match combine.kind {
            EwiseKind::Intersection => "Intersection",
            EwiseKind::Union => "Union",
            EwiseKind::Filter { complemented: false } => "Passing",
            EwiseKind::Filter { complemented: true } => "Failing",
        };
        let operator = if op.is_some() { format!("Operator{}", self.operators.len()) } else { "NoOperator".into() };
        self.operators.extend(op);
        format!("Combine<Keep::{keep}, {operator}, {scanned}, {probed}>")
    }
}

/// A chain's operands, ready to be a kernel's parameter.
pub(super) struct Resident<'a> {
    operands: &'a [Operand<'a>],
    /// For each operand that is searched, its pattern with offsets of the kernel's type.
    searched: Vec<Option<Pattern>>,
    major: DeviceAxis,
    minor: DeviceAxis,
}

impl Resident<'_> {
    /// Uploads what the chain reads.
    pub(super) fn param<'p>(&'p self, device: &'p Device) -> Result<Inputs<'p>> {
        let unused = OperandArrays {
            values: Ptr::NULL,
            iso: Literal::ZERO,
            present: Ptr::NULL,
            offsets: Ptr::NULL,
            indices: Ptr::NULL,
            vector_stride: 0,
            index_stride: 0,
        };
        let mut operands = [unused; MAX_OPERANDS];
        for (number, (operand, searched)) in self.operands.iter().zip(&self.searched).enumerate() {
            let values = match operand.value_use {
                ValueUse::Read => ValuesParam::new(device, &operand.core.values)?,
                ValueUse::Unread => ValuesParam::UNREAD,
            };
            let (vector_stride, index_stride) = operand.lookup.strides();
            operands[number] = OperandArrays {
                values: values.each,
                iso: values.iso,
                present: device.input(operand.core.present())?,
                offsets: device.input(searched.as_ref().map(|pattern| &pattern.offsets))?,
                indices: device.input(searched.as_ref().map(|pattern| &pattern.indices))?,
                vector_stride,
                index_stride,
            };
        }
        Ok(Inputs { operands, major: self.major.param(device)?, minor: self.minor.param(device)? })
    }
}
