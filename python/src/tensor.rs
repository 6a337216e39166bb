//! A matrix or a vector that stays resident between calls.

use std::sync::{Mutex, MutexGuard, PoisonError};

use maskmul::algebra::{Dynamic, Element, Numeric};
use maskmul::{AnyMatrix, Matrix, Result, Vector, with_type};
use numpy::PyArrayDescr;
use pyo3::prelude::*;
use pyo3::sync::MutexExt;

use crate::arrays::{self, Array, Compressed, Parts, dtype_of, first, to_numpy, with_items};
use crate::engine::{Engine, without_gil};
use crate::errors::OrRaise;
use crate::expr::{Either, Expr, Mask, map_either, on_either};
use crate::operators;
use crate::update::Update;

pub(crate) type Value = Either<AnyMatrix, Vector<Dynamic>>;

/// The lock is held while the value changes. Everything else takes a clone, which copies nothing.
#[pyclass(frozen, module = "maskmul._native")]
pub(crate) struct Tensor(Mutex<Value>);

impl From<Value> for Tensor {
    fn from(value: Value) -> Self {
        Self(Mutex::new(value))
    }
}

impl Tensor {
    pub(crate) fn value(&self, py: Python<'_>) -> Value {
        self.0.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Call it without the GIL.
    fn lock(&self) -> MutexGuard<'_, Value> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A vector is taken as a column.
    pub(crate) fn as_matrix(&self, py: Python<'_>) -> AnyMatrix {
        match self.value(py) {
            Either::Matrix(matrix) => matrix,
            Either::Vector(vector) => vector.as_column(),
        }
    }

    /// The matrix, or the vector that is its one column.
    pub(crate) fn of_matrix(matrix: AnyMatrix, is_vector: bool) -> Result<Self> {
        Ok(if is_vector { Either::Vector(matrix.to_vector()?) } else { Either::Matrix(matrix) }.into())
    }
}

/// Changes a tensor through a method that needs its element type. Nothing else shares its arrays meanwhile, so they are
/// not copied.
fn change_as<T: Element, const AXES: usize, Out>(
    tensor: &mut maskmul::Tensor<Dynamic, AXES>,
    placeholder: maskmul::Tensor<T, AXES>,
    change: impl FnOnce(&mut maskmul::Tensor<T, AXES>) -> Result<Out>,
) -> Result<Out> {
    let mut typed = tensor.cast::<T>()?;
    *tensor = placeholder.into();
    let outcome = change(&mut typed);
    *tensor = typed.into();
    outcome
}

/// Sets an entry, or with no value removes it.
fn put<T: Element>(tensor: &mut Value, row: u64, col: u64, value: Option<T>) -> Result<Option<T>> {
    match tensor {
        Either::Matrix(matrix) => change_as(matrix, Matrix::new((0, 0))?, |matrix| match value {
            Some(value) => matrix.set(row, col, value),
            None => matrix.remove(row, col),
        }),
        Either::Vector(vector) => change_as(vector, Vector::new(0)?, |vector| match value {
            Some(value) => vector.set(row, value),
            None => vector.remove(row),
        }),
    }
}

fn from_coordinates<T: Numeric>(
    shape: (u64, u64),
    at: [&[u64]; 2],
    values: &[T],
    duplicates: &str,
) -> Result<AnyMatrix> {
    Ok(Matrix::from_coordinates(shape, at, values, duplicates.parse::<maskmul::algebra::Operator<T>>()?)?.into())
}

/// The rows, the columns and the values of a matrix's entries.
pub(crate) fn coordinates<T: Element + numpy::Element>(py: Python<'_>, matrix: &Matrix<T>) -> PyResult<[Py<PyAny>; 3]> {
    let list = || Ok(matrix.iter()?.map(|(row, col, value)| (row as i64, col as i64, value)).collect());
    let (rows, cols, values): (Vec<i64>, Vec<i64>, Vec<T>) = without_gil(py, list)?;
    Ok([to_numpy(py, rows), to_numpy(py, cols), to_numpy(py, values)])
}

/// An entry comes and goes as an array of one item, or of none if there is no entry.
#[pymethods]
impl Tensor {
    /// The arrays must not change afterwards.
    #[staticmethod]
    fn from_parts(py: Python<'_>, parts: Parts, is_vector: bool) -> PyResult<Self> {
        without_gil(py, || Self::of_matrix(parts.into_matrix()?, is_vector))
    }

    #[staticmethod]
    fn from_coordinates(
        py: Python<'_>,
        shape: (u64, u64),
        at: (Array, Array),
        values: Array,
        duplicates: &str,
        is_vector: bool,
    ) -> PyResult<Self> {
        let (rows, cols) = (at.0.items::<u64>(), at.1.items::<u64>());
        without_gil(py, || {
            let at = [rows.as_ref(), cols.as_ref()];
            let matrix =
                with_items!(values, values: T => from_coordinates::<T>(shape, at, values.as_ref(), duplicates));
            Self::of_matrix(matrix?, is_vector)
        })
    }

    #[staticmethod]
    fn read(py: Python<'_>, path: std::path::PathBuf) -> PyResult<Self> {
        without_gil(py, || Self::of_matrix(maskmul::io::read_matrix(path)?, false))
    }

    #[staticmethod]
    fn concat(py: Python<'_>, blocks: Vec<Vec<PyRef<'_, Self>>>, is_vector: bool, engine: &Engine) -> PyResult<Self> {
        let matrices: Vec<Vec<_>> =
            blocks.iter().map(|row| row.iter().map(|block| block.as_matrix(py)).collect()).collect();
        let borrowed: Vec<Vec<_>> = matrices.iter().map(|row| row.iter().collect()).collect();
        engine.run(py, |engine| Self::of_matrix(Matrix::concat(&borrowed, engine)?, is_vector))
    }

    fn copy(&self, py: Python<'_>) -> Self {
        self.value(py).into()
    }

    fn equals(&self, py: Python<'_>, other: &Self) -> PyResult<bool> {
        let (ours, theirs) = (self.as_matrix(py), other.as_matrix(py));
        let ty = ours.element_type().promote(theirs.element_type());
        without_gil(py, || with_type!(ty, T => Ok(ours.cast::<T>()? == theirs.cast::<T>()?)))
    }

    fn shape(&self, py: Python<'_>) -> (u64, u64) {
        self.as_matrix(py).shape()
    }

    fn dtype<'py>(&self, py: Python<'py>) -> Bound<'py, PyArrayDescr> {
        dtype_of(py, self.as_matrix(py).element_type())
    }

    fn entries(&self, py: Python<'_>) -> u64 {
        self.as_matrix(py).entries()
    }

    fn is_on_gpu(&self, py: Python<'_>) -> bool {
        self.as_matrix(py).is_on_gpu()
    }

    fn expr(&self, py: Python<'_>) -> Expr {
        Expr(map_either!(self.value(py), tensor => tensor.into()))
    }

    fn structure(&self, py: Python<'_>) -> Mask {
        Mask(on_either!(self.value(py), tensor => tensor.structure()))
    }

    fn values(&self, py: Python<'_>) -> Mask {
        Mask(on_either!(self.value(py), tensor => tensor.values()))
    }

    fn filled(&self, py: Python<'_>, value: Array) -> Self {
        let tensor = self.value(py);
        let filled: Value =
            with_items!(value, value: T => map_either!(tensor, tensor => tensor.filled(first::<T>(value)).into()));
        filled.into()
    }

    fn t(&self, py: Python<'_>) -> PyResult<Self> {
        Ok(Either::Matrix(self.value(py).matrix()?.t()).into())
    }

    fn assume_symmetric(&self, py: Python<'_>) -> PyResult<Self> {
        let matrix = self.as_matrix(py);
        without_gil(py, || Self::of_matrix(matrix.assume_symmetric()?, false))
    }

    fn with_both_layouts(&self, py: Python<'_>, engine: &Engine) -> PyResult<Self> {
        let matrix = self.as_matrix(py);
        engine.run(py, |engine| Self::of_matrix(matrix.with_both_layouts(engine)?, false))
    }

    fn put_on_gpu(&self, py: Python<'_>, engine: &Engine) -> PyResult<()> {
        engine.run(py, |engine| on_either!(&*self.lock(), tensor => tensor.put_on_gpu(engine)))
    }

    fn take_off_gpu(&self, py: Python<'_>) -> PyResult<()> {
        without_gil(py, || on_either!(&mut *self.lock(), tensor => tensor.take_off_gpu()))
    }

    fn to_compressed(&self, py: Python<'_>) -> PyResult<Compressed> {
        arrays::into_compressed(py, self.as_matrix(py))
    }

    fn to_dense(&self, py: Python<'_>, absent: Array) -> PyResult<Py<PyAny>> {
        arrays::into_dense(py, self.as_matrix(py), absent)
    }

    fn to_coordinates(&self, py: Python<'_>) -> PyResult<[Py<PyAny>; 3]> {
        let matrix = self.as_matrix(py);
        with_type!(matrix.element_type(), T => coordinates(py, &matrix.cast::<T>().or_raise()?))
    }

    fn get(&self, py: Python<'_>, row: u64, col: u64) -> PyResult<Py<PyAny>> {
        let matrix = self.as_matrix(py);
        with_type!(matrix.element_type(), T => {
            let entry = without_gil(py, || matrix.cast::<T>()?.get(row, col))?;
            Ok(to_numpy(py, Vec::from_iter(entry)))
        })
    }

    /// `value` is of the tensor's type.
    fn put(&self, py: Python<'_>, row: u64, col: u64, value: Array) -> PyResult<Py<PyAny>> {
        with_items!(value, value: T => {
            let value: Option<T> = AsRef::<[T]>::as_ref(&value).first().copied();
            let old = without_gil(py, || put(&mut self.lock(), row, col, value))?;
            Ok(to_numpy(py, Vec::from_iter(old)))
        })
    }

    fn resize(&self, py: Python<'_>, shape: (u64, u64)) -> PyResult<()> {
        without_gil(py, || match &mut *self.lock() {
            Either::Matrix(matrix) => matrix.resize(shape),
            Either::Vector(vector) => vector.resize(shape.0),
        })
    }

    fn update(&self, py: Python<'_>, update: Update, engine: &Engine) -> PyResult<()> {
        engine.run(py, |engine| update.run(&mut self.lock(), engine))
    }

    /// The values, and the parents if they are wanted.
    fn propagate(
        &self,
        py: Python<'_>,
        matrix: &Self,
        semiring: &str,
        target: Option<u64>,
        wants_parents: bool,
        engine: &Engine,
    ) -> PyResult<(Self, Option<Self>)> {
        let seeds = self.value(py).vector()?.clone();
        let matrix = matrix.value(py).matrix()?.clone();
        let semiring =
            operators::semiring(semiring, seeds.element_type().promote(matrix.element_type()), None).or_raise()?;
        let vector = |vector: Vector<Dynamic>| Self::from(Either::Vector(vector));
        engine.run_interruptibly(py, matrix.entries(), move |engine, interrupt| {
            let report = |_, _| interrupt.unwind_if_set();
            let mut propagation = seeds.propagate(&matrix, semiring).on_progress(&report);
            if let Some(target) = target {
                propagation = propagation.target(target);
            }
            if !wants_parents {
                return Ok((vector(propagation.run(engine)?), None));
            }
            let (values, parents) = propagation.run_with_parents::<i64>(engine)?;
            Ok((vector(values), Some(vector(parents.into()))))
        })
    }

    fn __repr__(&self, py: Python<'_>) -> String {
        on_either!(self.value(py), tensor => format!("{tensor:?}"))
    }
}
