//! The report on a matrix: its shape, its entries and their sum.

use maskmul::algebra::{Complex64, Numeric, Plus, Type};
use maskmul::{Backend, Engine, Matrix, Result, burble};

use crate::report::{Fact, Report, number};

/// The sum of some values. Integers are added exactly, and floats in `f64`. It is plain data, so that ranks can send it.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Sum {
    exact: i128,
    rounded: Complex64,
}

impl Sum {
    pub fn of<T: Numeric>(matrix: &Matrix<T>) -> Result<Self> {
        burble::host_operation("sum for the report", || Self::add_values(matrix))
    }

    fn add_values<T: Numeric>(matrix: &Matrix<T>) -> Result<Self> {
        let cpu = cpu_engine()?;
        let mut sum = Self::default();
        if T::TYPE.is_complex() {
            sum.rounded = matrix.cast::<Complex64>()?.reduce(Plus, &cpu)?;
        } else if T::TYPE.is_float() {
            sum.rounded.re = matrix.cast::<f64>()?.reduce(Plus, &cpu)?;
        } else {
            let mut values = matrix.iter()?.map(|(_, _, value)| widened(value));
            sum.exact =
                if matrix.is_iso() { values.next().unwrap_or(0) * i128::from(matrix.entries()) } else { values.sum() };
        }
        Ok(sum)
    }
}

fn widened<T: Numeric>(integer: T) -> i128 {
    if T::TYPE.is_signed() { integer.cast::<i64>().into() } else { integer.cast::<u64>().into() }
}

/// An engine for work beside the timed job, which must not move the job's operands to the GPU.
pub fn cpu_engine() -> Result<Engine> {
    Engine::builder().backend(Backend::Cpu).build()
}

pub fn of_matrix<T: Numeric>(matrix: &Matrix<T>) -> Result<Report> {
    Ok(of_parts(matrix.shape(), matrix.entries(), &[Sum::of(matrix)?], T::TYPE))
}

/// The report on a matrix, given the sums of its parts.
pub fn of_parts((rows, cols): (u64, u64), entries: u64, sums: &[Sum], ty: Type) -> Report {
    let rounded: Complex64 = sums.iter().map(|sum| sum.rounded).sum();
    let sum = if ty.is_complex() {
        number(rounded)
    } else if ty.is_float() {
        number(rounded.re)
    } else {
        Fact::Integer(sums.iter().map(|sum| sum.exact).sum())
    };
    let shape = Report::default().with("rows", rows).with("cols", cols);
    shape.with("entries", entries).with("sum", sum).with("type", ty.name())
}
