//! Matrices whose rows and columns have names, and products that match their axes by name.
//!
//! ```
//! use maskmul::Engine;
//! use maskmul::algebra::{OffDiag, Plus, Times};
//! use maskmul::named::NamedMatrix;
//!
//! let ratings = [("ann", "tea", 5.0), ("ann", "jam", 1.0), ("bo", "jam", 4.0), ("bo", "ham", 2.0)];
//! let ratings = NamedMatrix::from_triples(ratings, Plus)?;
//! let alike = ratings.t().mxm(&ratings, (Plus, Times))?.then(|all| all.select(OffDiag(0)).largest(1));
//! let alike = alike.eval(&Engine::new()?)?;
//! assert_eq!((alike.get("jam", "ham")?, alike.get("jam", "tea")?), (Some(8.0), None));
//! # Ok::<(), maskmul::Error>(())
//! ```

mod matching;
mod names;
mod numbering;

pub(crate) use names::{Labels, renumber};
pub use names::{Name, Names};
pub(crate) use numbering::Numbering;

use crate::algebra::{Element, ElementOrDynamic, IntoOperator, IntoSemiring};
use crate::error::ensure;
use crate::{Engine, Expr, Matrix, Result};

/// A matrix or an expression, with a name for each of its rows and for each of its columns.
#[derive(Clone, Debug)]
pub struct Named<Content> {
    content: Content,
    rows: Names,
    columns: Names,
}

/// A matrix with names.
pub type NamedMatrix<T> = Named<Matrix<T>>;

/// An expression with names, which computes nothing until [`eval`](Named::eval).
pub type NamedExpr<T> = Named<Expr<T, 2>>;

impl<Content> Named<Content> {
    /// The names of the rows.
    pub fn rows(&self) -> &Names {
        &self.rows
    }

    /// The names of the columns.
    pub fn columns(&self) -> &Names {
        &self.columns
    }
}

impl<T> NamedMatrix<T> {
    /// Names a matrix, which must have a row and a column for each name.
    pub fn new(matrix: Matrix<T>, rows: Names, columns: Names) -> Result<Self> {
        let (row_count, column_count) = matrix.shape();
        ensure!(
            (row_count, column_count) == (rows.len(), columns.len()),
            Dimension,
            "the matrix is {row_count}x{column_count}, and there are names for {}x{}",
            rows.len(),
            columns.len()
        );
        Ok(Self { content: matrix, rows, columns })
    }

    /// The entries, by index.
    pub fn matrix(&self) -> &Matrix<T> {
        &self.content
    }

    /// The transpose, which shares this matrix's data.
    pub fn t(&self) -> Self {
        Self { content: self.content.t(), rows: self.columns.clone(), columns: self.rows.clone() }
    }

    /// As [`Matrix::cast`].
    pub fn cast<U: Element>(&self) -> Result<NamedMatrix<U>> {
        Ok(Named { content: self.content.cast()?, rows: self.rows.clone(), columns: self.columns.clone() })
    }

    /// The product with `right`, whose rows meet the columns of this matrix that have the same names. The result has
    /// this one's rows and the columns of `right`.
    pub fn mxm<B: ElementOrDynamic, S: IntoSemiring<T>>(
        &self,
        right: &NamedMatrix<B>,
        semiring: S,
    ) -> Result<NamedExpr<S::Output>> {
        let aligned = right.aligned_to(&self.columns, &right.columns)?;
        let product = self.content.mxm(aligned, semiring);
        Ok(Named { content: product, rows: self.rows.clone(), columns: right.columns.clone() })
    }
}

impl<T: Element> NamedMatrix<T> {
    /// A matrix from `(row, column, value)` triples, with entries at one position combined by `duplicates`. Each axis has
    /// the names that appear on it: ids in ascending order, or labels in the order of their appearance.
    pub fn from_triples<'a>(
        triples: impl IntoIterator<Item = (impl Into<Name<'a>>, impl Into<Name<'a>>, T)>,
        duplicates: impl IntoOperator<T, Output = T>,
    ) -> Result<Self> {
        let mut rows = Numbering::default();
        let mut columns = Numbering::default();
        let mut values = Vec::new();
        for (row, column, value) in triples {
            rows.push(row.into());
            columns.push(column.into());
            values.push(value);
        }
        let (rows, row_indices) = rows.finish();
        let (columns, column_indices) = columns.finish();
        let shape = (rows.len(), columns.len());
        let matrix = Matrix::from_coordinates(shape, [&row_indices, &column_indices], &values, duplicates)?;
        Self::new(matrix, rows, columns)
    }

    /// The entry in a row and a column, if both names exist and there is one.
    pub fn get<'a>(&self, row: impl Into<Name<'a>>, column: impl Into<Name<'a>>) -> Result<Option<T>> {
        match (self.rows.index_of(&row.into()), self.columns.index_of(&column.into())) {
            (Some(row), Some(column)) => self.content.get(row, column),
            _ => Ok(None),
        }
    }

    /// The entries as `(row, column, value)`, in the order of the matrix's layout.
    pub fn iter(&self) -> Result<impl Iterator<Item = (Name<'_>, Name<'_>, T)>> {
        let entries = self.content.iter()?;
        Ok(entries.map(|(row, column, value)| (self.rows.name(row), self.columns.name(column), value)))
    }
}

impl<T> NamedExpr<T> {
    /// The expression, by index.
    pub fn expr(&self) -> &Expr<T, 2> {
        &self.content
    }

    /// Adds steps that leave the rows and the columns where they are, such as `apply`, `select`, `largest` and `mask`.
    /// A mask with names is first [aligned](Named::aligned_to) to this expression's.
    pub fn then<U>(&self, steps: impl FnOnce(&Expr<T, 2>) -> Expr<U, 2>) -> NamedExpr<U> {
        Named { content: steps(&self.content), rows: self.rows.clone(), columns: self.columns.clone() }
    }

    /// Computes the result.
    pub fn eval(&self, engine: &Engine) -> Result<NamedMatrix<T>> {
        Named::new(self.content.eval(engine)?, self.rows.clone(), self.columns.clone())
    }
}
