//! Reads SciPy's sparse `.npz`: a zip archive of `.npy` arrays, in the csr, csc or coo layout.

use std::io::{Read, Seek};
use std::ops::Range;

use zip::{CompressionMethod, ZipArchive};

use super::deflate::Decoder;
use super::input::MatrixFile;
use super::npy::{Npy, matrix_shape};
use super::{Share, bad_content, ensure_content};
use crate::algebra::{Dynamic, Operator, Type};
use crate::storage::{Array, CompressedArrays, Storage, Values, ensure_offsets};
use crate::{AnyMatrix, Error, Layout, Result, host};

/// The name of an array that we add to the archive of a full matrix, and that SciPy passes over. It keeps a dense array
/// that goes through `.npz` apart from a sparse matrix that has every entry, whose zeros are edges.
pub(super) const DENSE_MARK: &str = "_is_dense";

struct Archive<R> {
    zip: ZipArchive<R>,
    share: Share,
}

/// The values that this reader keeps.
struct Data {
    values: Array,
    /// Which of the file's entries those are.
    kept: Range<u64>,
    /// The entries in the whole file.
    nnz: u64,
    /// The operator for entries at the same position.
    combine: Operator<Dynamic>,
}

/// A sparse array of one dimension is a column, as a dense one is.
pub(super) fn read(file: impl Read + Seek, share: Share) -> Result<MatrixFile> {
    let damaged = |cause| bad_content(format!("the archive is damaged or cut short ({cause})"));
    let mut archive = Archive { zip: ZipArchive::new(file).map_err(damaged)?, share };
    let format = archive.member("format", |array| array.text())?;
    let dimensions = archive.all_indices("shape")?;
    let shape = matrix_shape(&dimensions)?;
    let is_vector = dimensions.len() == 1;
    let storage = match format.as_str() {
        "coo" => archive.coordinates(shape, is_vector),
        // SciPy stores a vector as one compressed row, whose arrays are also those of one compressed column.
        "csr" if is_vector => archive.compressed(shape, Layout::ByColumn),
        "csr" => archive.compressed(shape, Layout::ByRow),
        "csc" => archive.compressed(shape, Layout::ByColumn),
        _ => Err(bad_content(format!("its format is {format:?}; convert it with tocsr() before saving"))),
    };
    Ok(MatrixFile {
        matrix: AnyMatrix::wrap(storage?),
        base: 0,
        duplicates: 0,
        is_dense: archive.index_of(DENSE_MARK).is_some(),
    })
}

impl<R: Read + Seek> Archive<R> {
    fn coordinates(&mut self, shape: (u64, u64), is_vector: bool) -> Result<Storage> {
        let Data { values, kept, nnz, combine } = self.data()?;
        let rows;
        let cols;
        if self.index_of("coords").is_some() || is_vector {
            // This array has the indices of every entry along one axis, and then those along the next.
            let axes = if is_vector { 1 } else { 2 };
            let len = self.len("coords")?;
            ensure_content!(Some(len) == nnz.checked_mul(axes), "coords has {len} indices, for {nnz} values in data");
            rows = self.indices("coords", kept.clone())?;
            cols = if is_vector {
                host::zeroed(rows.len())?
            } else {
                self.indices("coords", nnz + kept.start..nnz + kept.end)?
            };
        } else {
            let lengths = [self.len("row")?, self.len("col")?, nnz];
            ensure_content!(lengths == [nnz; 3], "row, col and data have different lengths, {lengths:?}");
            rows = self.indices("row", kept.clone())?;
            cols = self.indices("col", kept)?;
        }
        let layout = if is_vector { Layout::ByColumn } else { Layout::ByRow };
        Storage::build(shape, layout, rows, cols, Values::of(values)?, Some(combine.function))
    }

    fn compressed(&mut self, shape: (u64, u64), layout: Layout) -> Result<Storage> {
        let Data { values, kept, nnz, combine } = self.data()?;
        let index_count = self.len("indices")?;
        ensure_content!(index_count == nnz, "there are {index_count} indices and {nnz} values");
        let mut offsets = self.all_indices("indptr")?;
        if self.share != Share::WHOLE {
            // The offsets must fit the whole file, which cannot be seen once they are cut down to the share.
            ensure_offsets(&offsets, nnz, layout)?;
            for offset in &mut offsets {
                *offset = (*offset).clamp(kept.start, kept.end) - kept.start;
            }
        }
        let indices = self.member("indices", |array| array.integers(kept.clone()))?;
        let combine = Some(combine.function);
        // SciPy's usual index type needs no copy.
        if indices.ty() == Type::I32 {
            let arrays = CompressedArrays { offsets, indices: indices.host::<i32>()?, values, first_entry: kept.start };
            Storage::from_compressed(shape, layout, arrays, combine)
        } else {
            let indices = indices.cast(Type::I64)?;
            let arrays = CompressedArrays { offsets, indices: indices.host::<i64>()?, values, first_entry: kept.start };
            Storage::from_compressed(shape, layout, arrays, combine)
        }
    }

    fn data(&mut self) -> Result<Data> {
        let nnz = self.len("data")?;
        let kept = self.share.of(nnz);
        let values = self.member("data", |array| array.items(kept.clone()))?;
        let combine = Operator::named("plus", values.ty())?;
        Ok(Data { values, kept, nnz, combine })
    }

    fn index_of(&self, name: &str) -> Option<usize> {
        self.zip.index_for_name(&format!("{name}.npy"))
    }

    fn len(&mut self, name: &str) -> Result<u64> {
        self.member(name, |array| Ok(array.len()))
    }

    fn all_indices(&mut self, name: &str) -> Result<Vec<u64>> {
        let len = self.len(name)?;
        self.indices(name, 0..len)
    }

    /// Part of an array of integers, none of which may be negative.
    fn indices(&mut self, name: &str, kept: Range<u64>) -> Result<Vec<u64>> {
        self.member(name, |array| {
            let signed = array.integers(kept)?.cast(Type::I64)?;
            let signed = signed.host::<i64>()?;
            if let Some(negative) = signed.iter().find(|&&index| index < 0) {
                return Err(bad_content(format!("it holds {negative}, which is negative")));
            }
            host::tabulate(signed.len(), |position| signed[position] as u64)
        })
    }

    /// Opens the array of this name for `read`, and names it in any fault of its content.
    fn member<Out>(&mut self, name: &str, read: impl FnOnce(Npy<&mut dyn Read>) -> Result<Out>) -> Result<Out> {
        let Some(index) = self.index_of(name) else {
            let advice = "unpack it, unless scipy.sparse.save_npz wrote it";
            return Err(bad_content(format!("the archive has no array {name:?}; {advice}")));
        };
        let raw = self.zip.by_index_raw(index).map_err(bad_content)?;
        let size = raw.size();
        let mut bytes: Box<dyn Read> = if raw.compression() == CompressionMethod::DEFLATE && !raw.encrypted() {
            let crc = raw.crc32();
            Box::new(Decoder::zip_member(raw, crc))
        } else {
            drop(raw);
            Box::new(self.zip.by_index(index).map_err(bad_content)?)
        };
        match Npy::open(&mut bytes as &mut dyn Read, size).and_then(read) {
            Err(Error::File { cause, .. }) => Err(bad_content(format!("array {name:?}: {cause}"))),
            outcome => outcome,
        }
    }
}
