//! Moves a matrix from its own names to another axis's, which is how the axes of two operands are made to meet.

use super::names::Kind;
use super::{NamedMatrix, Names};
use crate::algebra::ElementOrDynamic;
use crate::storage::Storage;
use crate::{Engine, Error, Indices, Layout, Matrix, Result, burble};

/// Where the indices of one axis go on another.
struct Move {
    /// The indices whose names both axes have, on the old axis.
    from: Indices,
    /// The indices of those same names on the new axis.
    to: Indices,
    /// The length of the axis afterwards.
    len: u64,
}

impl Move {
    /// It is `None` if the indices stay as they are.
    fn between(old: &Names, new: &Names) -> Result<Option<Self>> {
        let len = new.len();
        let (from, to): (Vec<u64>, Vec<u64>) = match (&old.0, &new.0) {
            (Kind::OwnIds(old_len), Kind::OwnIds(_)) if *old_len != len => {
                let shared = 0..len.min(*old_len);
                return Ok(Some(Self { from: shared.clone().into(), to: shared.into(), len }));
            }
            // Axes of different lengths stay so, and the operation reports their shapes.
            _ if !old.are_listed() && !new.are_listed() => return Ok(None),
            (Kind::Positions(_), _) => return Err(unmatched(new)),
            (_, Kind::Positions(_)) => return Err(unmatched(old)),
            // Only the listed names are gone through, since an axis of own ids may be 2^60 long.
            _ if old.are_listed() => shared_names(old, new).unzip(),
            _ => shared_names(new, old).map(|(to, from)| (from, to)).unzip(),
        };
        if old.len() == len && from.len() as u64 == len && from == to {
            return Ok(None);
        }
        Ok(Some(Self { from: from.into(), to: to.into(), len }))
    }

    fn stay(len: u64) -> Self {
        Self { from: (..).into(), to: (..).into(), len }
    }
}

/// For each name that two axes share, its index on the first and on the second.
fn shared_names(first: &Names, second: &Names) -> impl Iterator<Item = (u64, u64)> {
    (0..first.len()).filter_map(|index| Some((index, second.index_of(&first.name(index))?)))
}

fn unmatched(listed: &Names) -> Error {
    let example = listed.get(0).map(|name| format!(", such as {:?},", name.to_string())).unwrap_or_default();
    Error::Dimension(format!("an axis with names{example} meets one of a matrix that has only positions"))
}

impl<T: ElementOrDynamic> NamedMatrix<T> {
    /// The matrix with its entries moved to where their names are on other axes. An entry whose row or column is not
    /// named there is left out.
    ///
    /// An axis with only [positions](Names::positions) stays as it is, and cannot meet one with labels.
    pub fn aligned_to(&self, rows: &Names, columns: &Names) -> Result<Matrix<T>> {
        let _operation = burble::on_host("align names");
        let row_move = Move::between(&self.rows, rows)?;
        let column_move = Move::between(&self.columns, columns)?;
        if row_move.is_none() && column_move.is_none() {
            return Ok(self.content.clone());
        }
        let rows = row_move.unwrap_or_else(|| Move::stay(self.rows.len()));
        let columns = column_move.unwrap_or_else(|| Move::stay(self.columns.len()));

        let engine = Engine::host()?;
        let kept = self.content.extract(rows.from, columns.from).eval(&engine)?;
        let mut aligned = Matrix::wrap(Storage::empty((rows.len, columns.len), Layout::ByRow, kept.element_type())?);
        aligned.update(&kept).at(rows.to, columns.to).run(&engine)?;
        Ok(aligned)
    }
}
