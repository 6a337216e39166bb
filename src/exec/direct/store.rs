//! Makes a matrix of listed entries, in the layout and the format that the planned way would give it.

use std::sync::Arc;

use super::{Direct, Entries, Entry};
use crate::algebra::{Scalar, Type};
use crate::expr::{Node, Operation, Signature, Source, Step};
use crate::host::Items;
use crate::storage::{Array, Axis, Core, Format, Layout, Origin, Pattern, Storage, Values};

/// What a result is like, beside its entries.
#[derive(Clone, Copy)]
pub(super) struct Form {
    pub(super) shape: (u64, u64),
    pub(super) ty: Type,
    pub(super) layout: Layout,
    /// A bitmap stands for a full matrix too.
    pub(super) format: Format,
}

impl Form {
    /// The form whose format suits the density of `nnz` entries.
    pub(super) fn suiting(shape: (u64, u64), ty: Type, layout: Layout, nnz: usize, origin: Origin) -> Self {
        let format = if nnz > 0 && origin.suits_dense_format(shape, nnz) {
            Format::Bitmap
        } else if Axis::needs_hyperlist(layout.major(shape.0, shape.1), nnz) {
            Format::Hypersparse
        } else {
            Format::Sparse
        };
        Self { shape, ty, layout, format }
    }
}

impl Direct<'_> {
    /// The matrix or the vector of an expression's entries.
    pub(super) fn store_result(
        &self,
        node: &Node,
        Signature { shape, ty, .. }: Signature,
        entries: Entries,
        is_vector: bool,
    ) -> Option<Storage> {
        let form = if is_vector {
            Form::suiting(shape, ty, Layout::ByColumn, entries.len(), Origin::ComputedVector)
        } else if let Some(mask) = self.mask_of_product(node) {
            Form { shape, ty, layout: mask.layout, format: mask.format() }
        } else {
            Form::suiting(shape, ty, layout_of(node), entries.len(), Origin::ComputedMatrix)
        };
        self.store(entries, form)
    }

    /// It is `None` if the format would take far more memory than the entries do.
    pub(super) fn store(&self, mut entries: Entries, form: Form) -> Option<Storage> {
        let Form { shape: (rows, cols), layout, format, .. } = form;
        let (vectors, width) = layout.order(rows, cols);
        if layout == Layout::ByColumn && vectors > 1 {
            entries.sort_by_key(|entry| entry.at.transposed());
        }
        let is_dense = matches!(format, Format::Bitmap | Format::Full) && !entries.is_empty();
        let array_len = if is_dense { vectors.saturating_mul(width) } else { vectors };
        if format != Format::Hypersparse && Axis::needs_hyperlist(array_len, self.limit) {
            return None;
        }
        Some(if is_dense { dense(&entries, form) } else { compressed(&entries, form) })
    }

    /// The mask's matrix, if an expression is a product under one mask that is not complemented. A large mask that has
    /// pending edits has no format until they are merged, and is left out.
    fn mask_of_product<'n>(&self, node: &'n Node) -> Option<&'n Storage> {
        let Operation::Step(input, Step::Mask(mask)) = node.operation() else { return None };
        let is_product = matches!(input.operation(), Operation::Source(Source::Mxm(..)));
        let has_format = !mask.stored.is_edited() || mask.stored.nnz() <= self.limit;
        if is_product && !mask.complemented && has_format { mask.stored.storage().ok() } else { None }
    }
}

/// The layout that an expression's operands lead to.
fn layout_of(node: &Node) -> Layout {
    match node.operation() {
        Operation::Stored(stored) => stored.layout(),
        Operation::Step(_, Step::Layout(layout)) => *layout,
        Operation::Source(Source::Transpose(input)) => layout_of(input).other(),
        Operation::Source(Source::Mxm(_, b, _)) if layout_of(b) == Layout::ByRow => Layout::ByRow,
        Operation::Step(..) | Operation::Source(_) => layout_of(&node.operands()[0]),
    }
}

/// The entries are in the order of the form's layout.
fn compressed(entries: &[Entry], Form { shape, ty, layout, format }: Form) -> Storage {
    let (major_len, minor_len) = layout.order(shape.0, shape.1);
    let major_of = |entry: &Entry| layout.major(entry.at.row, entry.at.col);
    let minor_of = |entry: &Entry| layout.major(entry.at.col, entry.at.row);
    let major = axis(major_len, format == Format::Hypersparse, entries.iter().map(major_of));
    let minor = axis(minor_len, Axis::needs_hyperlist(minor_len, entries.len()), entries.iter().map(minor_of));

    let mut offsets = Vec::<u32>::with_capacity(major.local_len() + 1);
    let mut indices = Vec::<u32>::with_capacity(entries.len());
    for entry in entries {
        offsets.resize(major.local_index(major_of(entry)) as usize + 1, indices.len() as u32);
        indices.push(minor.local_index(minor_of(entry)));
    }
    offsets.resize(major.local_len() + 1, indices.len() as u32);

    let pattern = Pattern { offsets: offsets.into(), indices: indices.into() };
    let values = values(entries, ty, entries.len(), |number, _| number);
    let core = Core::compressed(minor.local_len(), pattern, values);
    Storage { layout, major, minor, core }
}

fn axis(len: u64, has_hyperlist: bool, indices: impl Iterator<Item = u64>) -> Axis {
    if !has_hyperlist {
        return Axis::plain(len);
    }
    let mut hyperlist: Vec<u64> = indices.collect();
    hyperlist.sort_unstable();
    hyperlist.dedup();
    Axis { len, hyperlist: Some(Arc::new(hyperlist)) }
}

fn dense(entries: &[Entry], Form { shape, ty, layout, .. }: Form) -> Storage {
    let (major_len, minor_len) = layout.order(shape.0, shape.1);
    let vectors = major_len as usize;
    let width = minor_len as usize;
    let place_of = |entry: &Entry| {
        let (vector, index) = layout.order(entry.at.row, entry.at.col);
        vector as usize * width + index as usize
    };
    let mut present = vec![false; vectors * width];
    for entry in entries {
        present[place_of(entry)] = true;
    }
    let values = values(entries, ty, vectors * width, |_, entry| place_of(entry));
    let core = Core::dense(vectors, width, present.into(), entries.len(), values);
    Storage { layout, major: Axis::plain(major_len), minor: Axis::plain(minor_len), core }
}

/// The values for `places` places, which are iso if they are all equal. `place_of` is given each entry and its number.
fn values(entries: &[Entry], ty: Type, places: usize, place_of: impl Fn(usize, &Entry) -> usize) -> Values {
    let Some(first) = entries.first() else { return Values::Iso(Scalar::zero(ty)) };
    if entries.iter().all(|entry| entry.value == first.value) {
        return Values::Iso(first.value);
    }
    let size = ty.size();
    let mut items = Items::Words(vec![0; (places * size).div_ceil(size_of::<u64>())], places * size);
    let bytes = items.bytes_mut();
    for (number, entry) in entries.iter().enumerate() {
        bytes[place_of(number, entry) * size..][..size].copy_from_slice(entry.value.bytes());
    }
    Values::Each(Array::new(ty, items))
}
