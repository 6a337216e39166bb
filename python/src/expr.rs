//! Expressions and masks, with their element types known only at run time.

use maskmul::algebra::{Dynamic, Operator, Reducer, Type, Unary};
use maskmul::{Layout, Result, with_type};
use numpy::PyArrayDescr;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::arrays::{dtype_of, to_numpy, type_of};
use crate::engine::Engine;
use crate::errors::OrRaise;
use crate::operators::{self, Fixed, Selection, indices};
use crate::tensor::{Tensor, Value};

type MatrixExpr = maskmul::Expr<Dynamic, 2>;
type VectorExpr = maskmul::Expr<Dynamic, 1>;

/// A matrix or a vector. Stored ones and expressions are both kept so.
#[derive(Clone)]
pub(crate) enum Either<M, V> {
    Matrix(M),
    Vector(V),
}

/// Runs an expression that serves a matrix and a vector alike.
macro_rules! on_either {
    ($either:expr, $name:pat => $body:expr) => {
        match $either {
            Either::Matrix($name) => $body,
            Either::Vector($name) => $body,
        }
    };
}

/// As [`on_either`], where a matrix gives a matrix and a vector a vector.
macro_rules! map_either {
    ($either:expr, $name:pat => $body:expr) => {
        match $either {
            Either::Matrix($name) => Either::Matrix($body),
            Either::Vector($name) => Either::Vector($body),
        }
    };
}
pub(crate) use {map_either, on_either};

impl<M, V> Either<M, V> {
    pub(crate) fn matrix(&self) -> PyResult<&M> {
        match self {
            Self::Matrix(matrix) => Ok(matrix),
            Self::Vector(_) => Err(PyTypeError::new_err("a matrix is needed here, and this is a vector")),
        }
    }

    pub(crate) fn vector(&self) -> PyResult<&V> {
        match self {
            Self::Vector(vector) => Ok(vector),
            Self::Matrix(_) => Err(PyTypeError::new_err("a vector is needed here, and this is a matrix")),
        }
    }
}

#[pyclass(frozen, module = "maskmul._native")]
pub(crate) struct Mask(pub(crate) maskmul::Mask);

#[pymethods]
impl Mask {
    fn complement(&self) -> Self {
        Self(!self.0.clone())
    }
}

#[pyclass(frozen, module = "maskmul._native")]
pub(crate) struct Expr(pub(crate) Either<MatrixExpr, VectorExpr>);

impl From<MatrixExpr> for Expr {
    fn from(matrix: MatrixExpr) -> Self {
        Self(Either::Matrix(matrix))
    }
}

impl From<VectorExpr> for Expr {
    fn from(vector: VectorExpr) -> Self {
        Self(Either::Vector(vector))
    }
}

impl Expr {
    pub(crate) fn ty(&self) -> PyResult<Type> {
        on_either!(&self.0, expr => expr.element_type()).or_raise()
    }

    /// The operator in the type that holds both operands.
    fn operator(&self, other: &Self, name: &str) -> PyResult<Operator<Dynamic>> {
        Operator::named(name, self.ty()?.promote(other.ty()?)).or_raise()
    }

    fn reduce_as<T>(&self, monoid: &str, engine: &maskmul::Engine) -> Result<T>
    where
        T: maskmul::algebra::Numeric,
    {
        let monoid: Reducer<T> = monoid.parse()?;
        on_either!(&self.0, expr => expr.reduce(monoid, engine))
    }
}

#[pymethods]
impl Expr {
    fn dtype<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArrayDescr>> {
        Ok(dtype_of(py, self.ty()?))
    }

    fn eval(&self, py: Python<'_>, engine: &Engine) -> PyResult<Tensor> {
        let value: Value = engine.run(py, |engine| Ok(map_either!(&self.0, expr => expr.eval(engine)?)))?;
        Ok(value.into())
    }

    /// It gives an array of one item.
    fn reduce(&self, py: Python<'_>, monoid: &str, engine: &Engine) -> PyResult<Py<PyAny>> {
        with_type!(operators::monoid_type(monoid, self.ty()?).or_raise()?, T => {
            let total = engine.run(py, |engine| self.reduce_as::<T>(monoid, engine))?;
            Ok(to_numpy(py, vec![total]))
        })
    }

    fn method(&self, name: &str) -> PyResult<Self> {
        let method = name.parse().or_raise()?;
        Ok(Self(map_either!(&self.0, expr => expr.clone().method(method))))
    }

    fn cast(&self, dtype: &Bound<'_, PyArrayDescr>) -> PyResult<Self> {
        let identity = Unary::named("identity", type_of(dtype)?).or_raise()?;
        Ok(Self(map_either!(&self.0, expr => expr.apply(identity))))
    }

    fn mask(&self, mask: &Mask) -> Self {
        Self(map_either!(&self.0, expr => expr.mask(mask.0.clone())))
    }

    fn apply(&self, name: &str, fixed: Fixed) -> PyResult<Self> {
        let operator = operators::unary(name, self.ty()?, fixed).or_raise()?;
        Ok(Self(map_either!(&self.0, expr => expr.apply(operator))))
    }

    fn select(&self, name: &str, fixed: Fixed) -> PyResult<Self> {
        let predicate = operators::unary(name, self.ty()?, fixed).or_raise()?;
        Ok(Self(map_either!(&self.0, expr => expr.select(predicate))))
    }

    fn largest(&self, count: u64) -> Self {
        Self(map_either!(&self.0, expr => expr.largest(count)))
    }

    fn smallest(&self, count: u64) -> Self {
        Self(map_either!(&self.0, expr => expr.smallest(count)))
    }

    fn union(&self, other: &Self, name: &str) -> PyResult<Self> {
        let operator = self.operator(other, name)?;
        Ok(match &self.0 {
            Either::Matrix(matrix) => matrix.union(other.0.matrix()?, operator).into(),
            Either::Vector(vector) => vector.union(other.0.vector()?, operator).into(),
        })
    }

    fn intersection(&self, other: &Self, name: &str) -> PyResult<Self> {
        let operator = self.operator(other, name)?;
        Ok(match &self.0 {
            Either::Matrix(matrix) => matrix.intersection(other.0.matrix()?, operator).into(),
            Either::Vector(vector) => vector.intersection(other.0.vector()?, operator).into(),
        })
    }

    /// `mxm`, `mxv` or `vxm`, as the operands are.
    fn product(&self, right: &Self, semiring: &str, dtype: Option<&Bound<'_, PyArrayDescr>>) -> PyResult<Self> {
        let asked = dtype.map(type_of).transpose()?;
        let semiring = operators::semiring(semiring, self.ty()?.promote(right.ty()?), asked).or_raise()?;
        Ok(match (&self.0, &right.0) {
            (Either::Matrix(left), Either::Matrix(right)) => left.mxm(right, semiring).into(),
            (Either::Matrix(left), Either::Vector(right)) => left.mxv(right, semiring).into(),
            (Either::Vector(left), right) => left.vxm(right.matrix()?, semiring).into(),
        })
    }

    /// `kronecker` of two matrices, or `outer` of two vectors.
    fn kronecker(&self, right: &Self, name: &str) -> PyResult<Self> {
        let operator = self.operator(right, name)?;
        Ok(match &self.0 {
            Either::Matrix(matrix) => matrix.kronecker(right.0.matrix()?, operator).into(),
            Either::Vector(vector) => vector.outer(right.0.vector()?, operator).into(),
        })
    }

    fn t(&self) -> PyResult<Self> {
        Ok(self.0.matrix()?.t().into())
    }

    fn stored(&self, by_column: bool) -> PyResult<Self> {
        Ok(self.0.matrix()?.stored(if by_column { Layout::ByColumn } else { Layout::ByRow }).into())
    }

    fn reduce_rows(&self, monoid: &str) -> PyResult<Self> {
        Ok(self.0.matrix()?.reduce_rows(operators::monoid(monoid, self.ty()?).or_raise()?).into())
    }

    fn combine_rows(&self, vector: &Self, name: &str) -> PyResult<Self> {
        Ok(self.0.matrix()?.combine_rows(vector.0.vector()?, self.operator(vector, name)?).into())
    }

    fn extract(&self, rows: Option<Selection>, columns: Option<Selection>) -> Self {
        match &self.0 {
            Either::Matrix(matrix) => matrix.extract(indices(rows), indices(columns)).into(),
            Either::Vector(vector) => vector.extract(indices(rows)).into(),
        }
    }

    fn row(&self, row: u64) -> PyResult<Self> {
        Ok(self.0.matrix()?.row(row).into())
    }

    /// The diagonal of a matrix, or the matrix whose diagonal a vector is.
    fn diagonal(&self, k: i64) -> Self {
        match &self.0 {
            Either::Matrix(matrix) => matrix.diagonal(k).into(),
            Either::Vector(vector) => vector.as_diagonal(k).into(),
        }
    }

    fn __repr__(&self) -> String {
        on_either!(&self.0, expr => format!("{expr:?}"))
    }
}
