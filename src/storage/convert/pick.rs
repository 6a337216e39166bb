//! Takes listed rows and columns out of a bitmap or full matrix.

use std::ops::Range;

use crate::Result;
use crate::host::{self, typed, typed_mut, with_same_size_type};
use crate::storage::{Array, Axis, Core, Storage};

/// How many vectors ahead their first values are asked for.
const LOOK_AHEAD: usize = 8;

/// Some indices of one axis, which are all within it. Those of a list may be in any order and may repeat.
#[derive(Clone)]
pub(crate) enum Picks<'a> {
    Range(Range<u64>),
    List(&'a [u64]),
}

impl Picks<'_> {
    fn len(&self) -> usize {
        match self {
            Self::Range(range) => (range.end - range.start) as usize,
            Self::List(list) => list.len(),
        }
    }

    #[inline]
    fn at(&self, k: usize) -> usize {
        match self {
            Self::Range(range) => range.start as usize + k,
            Self::List(list) => list[k] as usize,
        }
    }
}

impl Storage {
    /// The dense matrix of some rows and columns of a dense one, made on the host. There is at least one of each.
    pub(crate) fn picked(&self, rows: Picks<'_>, cols: Picks<'_>) -> Result<Self> {
        let (vectors, indices) = self.layout.order(rows, cols);
        let (major, minor) = (Axis::plain(vectors.len() as u64), Axis::plain(indices.len() as u64));
        let pick = |array: &Array| pick_items(array, self.core.width, &vectors, &indices);
        let values = self.core.values.map(pick)?;
        let core = match self.core.present().map(pick).transpose()? {
            Some(present) => {
                let nnz = host::map_each(present.bytes()?.chunks(host::GRAIN), host::count_set).into_iter().sum();
                Core::dense(vectors.len(), indices.len(), present, nnz, values)
            }
            None => Core::full(vectors.len(), indices.len(), values),
        };
        Ok(Self { layout: self.layout, major, minor, core })
    }
}

/// The items at some indices of some vectors, of an array whose vectors are `width` long.
fn pick_items(array: &Array, width: usize, vectors: &Picks<'_>, indices: &Picks<'_>) -> Result<Array> {
    let items = array.bytes()?;
    let size = array.ty().size();
    Array::in_pieces(
        array.ty(),
        vectors.len() * indices.len(),
        &|start, out| with_same_size_type!(size, Item => pick_piece::<Item>(typed(items), width, vectors, indices, start, typed_mut(out))),
    )
}

/// Fills `out` with the result's items from `start` on. It may begin and end within a vector.
fn pick_piece<Item: Copy>(
    items: &[Item],
    width: usize,
    vectors: &Picks<'_>,
    indices: &Picks<'_>,
    start: usize,
    mut out: &mut [Item],
) {
    let mut vector = start / indices.len();
    let mut first = start % indices.len();
    while !out.is_empty() {
        let part = out.split_off_mut(..out.len().min(indices.len() - first)).expect("it is no longer than the rest");
        let later = vectors.at((vector + LOOK_AHEAD).min(vectors.len() - 1));
        host::simd::prefetch(items, later * width + indices.at(0));
        let source = &items[vectors.at(vector) * width..][..width];
        match indices {
            Picks::Range(_) => part.copy_from_slice(&source[indices.at(first)..][..part.len()]),
            Picks::List(list) => {
                for (item, &index) in part.iter_mut().zip(&list[first..]) {
                    *item = source[index as usize];
                }
            }
        }
        vector += 1;
        first = 0;
    }
}
