//! Declares an element-wise operator to `common/operator.cuh`, and gives it its operands.

use super::prelude::cuda_body;
use super::{Pointers, ValuesParam};
use crate::Result;
use crate::algebra::{Function, Side, Type};
use crate::device::{Device, Prelude, Ptr, parameters};
use crate::kernel::EwiseOp;
use crate::storage::{Array, Axis, Layout, Values};

parameters! {
    pub(in crate::gpu) struct AxisParam<'a> { hyperlist: Ptr<'a, u64>, first: u64 }

    /// `Operator` in `common/operator.cuh`. Its `a` is the job's scanned operand, and its `b` the probed one.
    pub(in crate::gpu) struct OperatorParam<'a> {
        a: ValuesParam<'a>,
        b: ValuesParam<'a>,
        major: AxisParam<'a>,
        minor: AxisParam<'a>,
    }
}

/// What becomes of a value that has no partner in the other operand.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::gpu) enum LoneValues {
    /// It is dropped, so an operand that the operator does not read is not needed at all.
    Dropped,
    /// It goes into the result, as in a union.
    Kept,
}

/// The part of an [`EwiseOp`] that does not depend on its matrices.
#[derive(Clone, Copy)]
pub(in crate::gpu) struct Signature {
    pub(in crate::gpu) function: Function,
    pub(in crate::gpu) flipxy: bool,
    pub(in crate::gpu) output: Type,
}

/// Everything about an operator that its kernels are compiled for.
#[derive(Clone, Copy)]
pub(in crate::gpu) struct OperatorVariant {
    /// `None` if only the patterns matter.
    signature: Option<Signature>,
    /// The type of each operand's values, or `None` if the kernel does not read them.
    a_type: Option<Type>,
    b_type: Option<Type>,
    /// These two are false unless the operator is positional.
    by_row: bool,
    has_hyperlist: bool,
}

impl OperatorVariant {
    /// The variant for operands of these types, if the operator is not positional.
    pub(in crate::gpu) fn new(signature: Option<Signature>, a_type: Type, b_type: Type, lone: LoneValues) -> Self {
        let mut variant = Self { signature, a_type: None, b_type: None, by_row: false, has_hyperlist: false };
        if let Some(Signature { function, flipxy, .. }) = signature {
            let reads = function.reads;
            let (reads_a, reads_b) = if flipxy { (reads.y, reads.x) } else { (reads.x, reads.y) };
            variant.a_type = (reads_a || lone == LoneValues::Kept).then_some(a_type);
            variant.b_type = (reads_b || lone == LoneValues::Kept).then_some(b_type);
        }
        variant
    }

    /// Adds what `common/operator.cuh` needs, but for `Offset`.
    pub(in crate::gpu) fn declare(&self, prelude: Prelude) -> Prelude {
        let Signature { function, flipxy, output } = self.signature.unwrap_or_else(|| {
            let placeholder = Function::pick(Type::Bool, Side::Right);
            Signature { function: placeholder, flipxy: false, output: Type::Bool }
        });
        prelude
            .element("AValue", self.a_type.unwrap_or(function.ty))
            .element("BValue", self.b_type.unwrap_or(function.ty))
            .element("T", function.ty)
            .element("Result", function.output)
            .element("Out", output)
            .function("apply(T x, T y, long long row, long long col)", cuda_body(&function))
            .flag("FlipXY", flipxy)
            .flag("Positional", function.is_positional())
            .flag("ByRow", self.by_row)
            .flag("HasHyperlist", self.has_hyperlist)
            .flag("HasOperator", self.signature.is_some())
    }
}

/// An operator with its operands, ready to be a kernel's parameter.
pub(in crate::gpu) struct DeviceOperator<'a> {
    pub(in crate::gpu) variant: OperatorVariant,
    a: &'a Values,
    b: &'a Values,
    major: DeviceAxis,
    minor: DeviceAxis,
}

/// What a positional operator needs to know of an axis.
#[derive(Default)]
pub(in crate::gpu) struct DeviceAxis {
    hyperlist: Option<Array>,
    first: u64,
}

impl<'a> DeviceOperator<'a> {
    pub(in crate::gpu) fn new(op: Option<&EwiseOp>, a: &'a Values, b: &'a Values, lone: LoneValues) -> Self {
        let signature = op.map(|op| Signature { function: op.function, flipxy: op.flipxy, output: op.output });
        let mut variant = OperatorVariant::new(signature, a.ty(), b.ty(), lone);
        let mut major = DeviceAxis::default();
        let mut minor = DeviceAxis::default();
        if let Some(op) = op.filter(|op| op.function.is_positional()) {
            variant.by_row = op.layout == Layout::ByRow;
            major = DeviceAxis::major(op);
            minor = DeviceAxis::minor(op);
            variant.has_hyperlist = major.has_hyperlist() || minor.has_hyperlist();
        }
        Self { variant, a, b, major, minor }
    }

    /// Uploads what the operator reads.
    pub(in crate::gpu) fn param<'p>(&'p self, device: &'p Device) -> Result<OperatorParam<'p>> {
        let operand = |values, ty: Option<Type>| match ty {
            Some(_) => ValuesParam::new(device, values),
            None => Ok(ValuesParam::UNREAD),
        };
        Ok(OperatorParam {
            a: operand(self.a, self.variant.a_type)?,
            b: operand(self.b, self.variant.b_type)?,
            major: self.major.param(device)?,
            minor: self.minor.param(device)?,
        })
    }
}

impl DeviceAxis {
    pub(in crate::gpu) fn major(op: &EwiseOp) -> Self {
        Self::new(&op.major, if op.layout == Layout::ByRow { op.first_row } else { 0 })
    }

    pub(in crate::gpu) fn minor(op: &EwiseOp) -> Self {
        Self::new(&op.minor, if op.layout == Layout::ByRow { 0 } else { op.first_row })
    }

    pub(in crate::gpu) fn has_hyperlist(&self) -> bool {
        self.hyperlist.is_some()
    }

    fn new(axis: &Axis, first: u64) -> Self {
        Self { hyperlist: axis.hyperlist.as_ref().map(|indices| Array::from(indices.to_vec())), first }
    }

    pub(in crate::gpu) fn param<'a>(&'a self, device: &'a Device) -> Result<AxisParam<'a>> {
        Ok(AxisParam { hyperlist: device.input(&self.hyperlist)?, first: self.first })
    }
}
