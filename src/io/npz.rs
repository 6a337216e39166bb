//! SciPy's sparse `.npz`: a zip archive of `.npy` arrays, in the csr, csc or coo layout.

use std::io::{Read, Seek, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::npy::{Npy, write_array, write_header};
use super::unplaced;
use crate::algebra::{Element, Function, Numeric, Plus, Type};
use crate::error::ensure;
use crate::matrix::{Array, Coordinates, Storage};
use crate::{AnyMatrix, Error, Format, Layout, Matrix, Result, with_type};

struct Archive<R>(ZipArchive<R>);

impl<R: Read + Seek> Archive<R> {
    fn has(&self, name: &str) -> bool {
        self.0.index_for_name(&format!("{name}.npy")).is_some()
    }

    fn member<Out>(&mut self, name: &str, read: impl FnOnce(Npy<&mut dyn Read>) -> Result<Out>) -> Result<Out> {
        ensure!(self.has(name), "the archive has no array {name:?}; unpack it, unless scipy.sparse.save_npz wrote it");
        let mut file = self.0.by_name(&format!("{name}.npy")).map_err(unplaced)?;
        let size = file.size();
        Npy::open(&mut file as &mut dyn Read, size)
            .and_then(read)
            .map_err(|cause| Error::Invalid(format!("array {name:?}: {cause}")))
    }

    fn counts(&mut self, name: &str) -> Result<Vec<u64>> {
        self.member(name, |array| {
            let integers = array.integers()?.cast(Type::I64)?;
            let negative = |number| Error::Invalid(format!("it holds {number}, which is negative"));
            integers.host::<i64>()?.iter().map(|&number| number.try_into().map_err(|_| negative(number))).collect()
        })
    }

    fn matrix<T: Numeric>(&mut self, format: &str, shape: (u64, u64)) -> Result<Storage> {
        let (values, add) = (self.member("data", |array| array.items::<T>())?, Some(Function::binary::<T, Plus>()));
        let layout = match format {
            "csr" => Layout::ByRow,
            "csc" => Layout::ByColumn,
            "coo" => {
                let (rows, cols) = (self.counts("row")?, self.counts("col")?);
                let lengths = [rows.len(), cols.len(), values.len()];
                ensure!(lengths == [values.len(); 3], "row, col and data have different lengths, {lengths:?}");
                return Coordinates { rows, cols, values }.build(shape, Layout::ByRow, add);
            }
            _ => {
                return Err(Error::Invalid(format!("its format is {format:?}; convert it with tocsr() before saving")));
            }
        };
        let (offsets, indices): (_, Array) =
            (self.counts("indptr")?, self.member("indices", |array| array.integers())?);
        match indices.ty() {
            Type::I32 => Storage::from_compressed(shape, layout, (offsets, indices.host::<i32>()?, values.into()), add),
            _ => Storage::from_compressed(
                shape,
                layout,
                (offsets, indices.cast(Type::I64)?.host::<i64>()?, values.into()),
                add,
            ),
        }
    }
}

pub(super) fn read(file: impl Read + Seek) -> Result<AnyMatrix> {
    let damaged = |cause| Error::Invalid(format!("the archive is damaged or cut short ({cause})"));
    let mut archive = Archive(ZipArchive::new(file).map_err(damaged)?);
    let format = archive.member("format", |array| array.text())?;
    let [rows, cols] = *archive.counts("shape")? else {
        return Err(Error::Invalid("its shape does not have 2 dimensions".into()));
    };
    let ty = archive.member("data", |array| array.element_type())?;
    with_type!(ty, T => archive.matrix::<T>(&format, (rows, cols)).map(AnyMatrix::wrap))
}

/// A hypersparse matrix is written as coo, and any other as csr or csc. Nothing is compressed.
pub(super) fn write<T: Element>(matrix: &Matrix<T>, file: impl Write + Seek) -> Result<()> {
    let ((rows, cols), entries) = (matrix.shape(), matrix.entries());
    let narrow = rows.max(cols).max(entries) <= i32::MAX as u64;
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
    let mut archive = ZipWriter::new(file);
    let mut member = |name: &str, write: &mut dyn FnMut(&mut dyn Write) -> Result<()>| {
        archive.start_file(format!("{name}.npy"), options).map_err(unplaced)?;
        write(&mut archive)
    };
    let integers = |out: &mut dyn Write, len: u64, items: &mut dyn Iterator<Item = u64>| match narrow {
        true => write_array(out, &[len], Layout::ByRow, items.map(|item| item as i32)),
        false => write_array(out, &[len], Layout::ByRow, items.map(|item| item as i64)),
    };

    let format = if matrix.format() == Format::Hypersparse {
        member("row", &mut |out| integers(out, entries, &mut matrix.iter()?.map(|entry| entry.0)))?;
        member("col", &mut |out| integers(out, entries, &mut matrix.iter()?.map(|entry| entry.1)))?;
        "coo"
    } else {
        let Storage { layout, minor, core, .. } = &matrix.storage()?.to_format(Format::Sparse)?;
        let pattern = core.pattern().expect("a sparse matrix is compressed").host()?;
        member("indices", &mut |out| {
            integers(out, entries, &mut pattern.indices.iter().map(|&slot| minor.index(slot as usize)))
        })?;
        member("indptr", &mut |out| {
            integers(out, core.vectors as u64 + 1, &mut (0..=core.vectors).map(|k| pattern.offset(k) as u64))
        })?;
        layout.order("csr", "csc").0
    };
    member("format", &mut |out| {
        write_header(out, "|S3", &[], Layout::ByRow).and_then(|()| out.write_all(format.as_bytes()).map_err(unplaced))
    })?;
    member("shape", &mut |out| write_array(out, &[2], Layout::ByRow, [rows as i64, cols as i64].into_iter()))?;
    member("data", &mut |out| write_array(out, &[entries], Layout::ByRow, matrix.iter()?.map(|entry| entry.2)))?;
    member("_is_array", &mut |out| write_array(out, &[], Layout::ByRow, [true].into_iter()))?;
    archive.finish().map(drop).map_err(unplaced)
}
