//! One product from NumPy's arrays to NumPy's arrays, in a single call.

use maskmul::algebra::Reducer;
use maskmul::{AnyMatrix, Layout, Result, Vector, with_type};
use numpy::PyArrayDescr;
use pyo3::prelude::*;

use crate::arrays::{self, Identity, Parts, to_numpy, type_of, typed};
use crate::engine::Engine;
use crate::operators;

/// What is asked of the product.
#[derive(FromPyObject)]
pub(crate) struct Options<'py>(String, Option<Bound<'py, PyArrayDescr>>, bool, Option<u64>);

/// The matrices that have been made. Arrays that are passed twice become one matrix, which lets the engine use its
/// symmetry, and are checked only once.
#[derive(Default)]
struct Operands(Vec<(Identity, AnyMatrix)>);

impl Operands {
    fn matrix_of(&mut self, parts: Parts) -> Result<AnyMatrix> {
        if let Some(view) = self.0.iter().find_map(|(identity, matrix)| parts.as_view_of(identity, matrix)) {
            return Ok(view);
        }
        let identity = parts.identity();
        let matrix = parts.into_matrix()?;
        self.0.push((identity, matrix.clone()));
        Ok(matrix)
    }
}

/// The arrays of CSR, or of CSC if `by_column`. If that is `None` it gives one array with every position, which has the
/// monoid's identity where there is no entry.
#[pyfunction]
pub(crate) fn mxm<'py>(
    py: Python<'py>,
    operands: (Parts, Parts, Option<Parts>),
    options: Options<'py>,
    by_column: Option<bool>,
    engine: &Engine,
) -> PyResult<Bound<'py, PyAny>> {
    let Options(semiring, dtype, complement, top) = options;
    let asked = dtype.as_ref().map(type_of).transpose()?;
    let product = engine.run(py, |engine| {
        let mut made = Operands::default();
        let a = made.matrix_of(operands.0)?;
        let b = made.matrix_of(operands.1)?;
        let mut product = a.mxm(&b, operators::semiring(&semiring, a.element_type().promote(b.element_type()), asked)?);
        if let Some(mask) = operands.2 {
            let mask = made.matrix_of(mask)?.values();
            product = product.mask(if complement { !mask } else { mask });
        }
        if let Some(count) = top {
            product = product.largest(count);
        }
        product.stored(if by_column == Some(true) { Layout::ByColumn } else { Layout::ByRow }).eval(engine)
    })?;
    if by_column.is_some() {
        return Ok(arrays::into_compressed(py, product)?.into_pyobject(py)?.into_any());
    }

    let (monoid, _) = semiring.split_once(['_', '.']).unwrap_or_default();
    with_type!(product.element_type(), T => {
        let values = engine.run(py, |engine| {
            let identity = Vector::<T>::new(0)?.reduce(monoid.parse::<Reducer<T>>()?, engine)?;
            typed::<T>(product)?.into_dense(identity)
        })?;
        Ok(to_numpy(py, values).into_bound(py))
    })
}
