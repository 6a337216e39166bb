//! SciPy's sparse `.npz`: a zip archive of `.npy` arrays, in the csr, csc or coo layout.

use std::io::{Read, Seek, Write};
use std::ops::Range;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::npy::{Npy, write_array, write_header};
use super::{Share, unplaced};
use crate::algebra::{Operator, Type};
use crate::error::ensure;
use crate::host::{self, typed_mut};
use crate::storage::{Storage, Values, ensure_offsets};
use crate::{AnyMatrix, Error, Format, Layout, Result, with_type};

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

    fn len(&mut self, name: &str) -> Result<u64> {
        self.member(name, |array| Ok(array.shape.iter().fold(1, |len: u64, &size| len.saturating_mul(size))))
    }

    fn counts(&mut self, name: &str, part: impl FnOnce(u64) -> Range<u64>) -> Result<Vec<u64>> {
        self.member(name, |array| {
            let counts = array.integers(part)?.cast(Type::I64)?;
            let negative = |number| Error::Invalid(format!("it holds {number}, which is negative"));
            counts.host::<i64>()?.iter().map(|&number| number.try_into().map_err(|_| negative(number))).collect()
        })
    }

    fn matrix(&mut self, format: &str, shape: (u64, u64), share: Share) -> Result<Storage> {
        let (own, entries) = (|len| share.of(len), self.len("data")?);
        let values = self.member("data", |array| array.items(own))?;
        let add = Some(Operator::named("plus", values.ty())?.function);
        let layout = match format {
            "csr" => Layout::ByRow,
            "csc" => Layout::ByColumn,
            "coo" => {
                // SciPy's arrays of any dimension keep both in one.
                let (names, first) = if self.has("coords") { (["coords"; 2], entries) } else { (["row", "col"], 0) };
                let lengths =
                    [self.len(names[0])?.saturating_sub(first), self.len(names[1])?.saturating_sub(first), entries];
                ensure!(lengths == [entries; 3], "row, col and data have different lengths, {lengths:?}");
                let Range { start, end } = own(entries);
                let rows = self.counts(names[0], |_| start..end)?;
                let cols = self.counts(names[1], |_| first + start..first + end)?;
                return Storage::build(shape, Layout::ByRow, [rows, cols], Values::of(values)?, add);
            }
            _ => {
                return Err(Error::Invalid(format!("its format is {format:?}; convert it with tocsr() before saving")));
            }
        };
        let mut offsets = self.counts("indptr", |len| 0..len)?;
        // The arrays must fit together as wholes, which the parts that are kept cannot show.
        if share != Share::WHOLE {
            let (listed, Range { start, end }) = (self.len("indices")?, own(entries));
            ensure!(listed == entries, "there are {listed} indices and {entries} values");
            ensure_offsets(&offsets, entries, layout)?;
            offsets.iter_mut().for_each(|offset| *offset = (*offset).clamp(start, end) - start);
        }
        let indices = self.member("indices", |array| array.integers(own))?;
        // SciPy's usual type is read where it lies.
        let (indices, first) =
            (if indices.ty() == Type::I32 { indices } else { indices.cast(Type::I64)? }, own(entries).start);
        with_type!(indices.ty(), I in [I32 I64] => {
            Storage::from_compressed(shape, layout, (offsets, indices.host::<I>()?, values), first, add)
        }, else unreachable!("it was cast"))
    }
}

pub(super) fn read(file: impl Read + Seek, share: Share) -> Result<AnyMatrix> {
    let damaged = |cause| Error::Invalid(format!("the archive is damaged or cut short ({cause})"));
    let mut archive = Archive(ZipArchive::new(file).map_err(damaged)?);
    let format = archive.member("format", |array| array.text())?;
    let [rows, cols] = *archive.counts("shape", |len| 0..len)? else {
        return Err(Error::Invalid("its shape does not have 2 dimensions".into()));
    };
    archive.matrix(&format, (rows, cols), share).map(AnyMatrix::wrap)
}

/// A hypersparse matrix is written as coo, and any other as csr or csc. Nothing is compressed.
pub(super) fn write(matrix: &AnyMatrix, file: impl Write + Seek) -> Result<()> {
    let ((rows, cols), entries, storage) = (matrix.shape(), matrix.entries(), matrix.storage()?);
    let Storage { layout, major, minor, core } = &storage.to_compressed()?;
    let (pattern, values) = (core.pattern().expect("it was compressed").host()?, core.values.host()?);
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
    let mut archive = ZipWriter::new(file);
    let mut member = |name: &str, write: &dyn Fn(&mut dyn Write) -> Result<()>| {
        archive.start_file(format!("{name}.npy"), options).map_err(unplaced)?;
        write(&mut archive)
    };
    let index_type = if rows.max(cols).max(entries) <= i32::MAX as u64 { Type::I32 } else { Type::I64 };
    let integers = |out: &mut dyn Write, ty: Type, len: u64, item: &dyn Fn(usize) -> u64| {
        write_array(out, (ty, &[len], Layout::ByRow), &mut |start, block| match ty {
            Type::I32 => typed_mut(block).iter_mut().zip(start..).for_each(|(place, k)| *place = item(k) as i32),
            _ => typed_mut(block).iter_mut().zip(start..).for_each(|(place, k)| *place = item(k) as i64),
        })
    };

    let (coo, names) = (matrix.format() == Format::Hypersparse, layout.order("row", "col"));
    member(if coo { names.1 } else { "indices" }, &|out| {
        integers(out, index_type, entries, &|k| minor.global_index(pattern.indices[k] as usize))
    })?;
    match coo {
        true => {
            member(names.0, &|out| integers(out, index_type, entries, &|k| major.global_index(pattern.vector_at(k))))?
        }
        false => member("indptr", &|out| integers(out, index_type, major.len + 1, &|k| pattern.offset(k) as u64))?,
    }
    let format = if coo { "coo" } else { layout.order("csr", "csc").0 };
    member("format", &|out| {
        write_header(out, "|S3", &[], Layout::ByRow).and_then(|()| out.write_all(format.as_bytes()).map_err(unplaced))
    })?;
    member("shape", &|out| integers(out, Type::I64, 2, &|k| [rows, cols][k]))?;
    member("data", &|out| {
        write_array(out, (values.ty, &[entries], Layout::ByRow), &mut |start, block| {
            host::gather(values.ty.size(), values.bytes, (start..).map(|position| position * values.step()), block)
        })
    })?;
    member("_is_array", &|out| write_array(out, (Type::Bool, &[], Layout::ByRow), &mut |_, flag| flag.fill(1)))?;
    archive.finish().map(drop).map_err(unplaced)
}
