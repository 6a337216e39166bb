//! Writes SciPy's sparse `.npz`, without compression.

use std::io::{Seek, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::npy_write::{write_array, write_header};
use super::npz::DENSE_MARK;
use super::system_error;
use crate::algebra::Type;
use crate::host::{self, typed_mut};
use crate::storage::Storage;
use crate::{AnyMatrix, Format, Layout, Result};

/// A hypersparse matrix is written as coo, and any other as csr or csc.
pub(super) fn write<W: Write + Seek>(matrix: &AnyMatrix, mut zip: ZipWriter<W>) -> Result<()> {
    if let Err(error) = write_members(matrix, &mut zip) {
        // Dropping the writer would try to finish the archive, and print to standard error when that fails too.
        std::mem::forget(zip);
        return Err(error);
    }
    zip.finish().map_err(system_error)?;
    Ok(())
}

fn write_members<W: Write + Seek>(matrix: &AnyMatrix, zip: &mut ZipWriter<W>) -> Result<()> {
    let (rows, cols) = matrix.shape();
    let nnz = matrix.entries();
    let Storage { layout, major, minor, core } = &matrix.storage()?.to_compressed()?;
    let pattern = core.pattern.host()?;
    let values = core.values.host()?;
    let index_type = if rows.max(cols).max(nnz) <= i32::MAX as u64 { Type::I32 } else { Type::I64 };

    let minor_index = |position: usize| minor.global_index(pattern.indices[position] as usize);
    let format = if matrix.format() == Format::Hypersparse {
        let (major_name, minor_name) = layout.order("row", "col");
        let major_index = |position: usize| major.global_index(pattern.vector_at(position));
        write_integers(member(zip, minor_name)?, index_type, nnz, &minor_index)?;
        write_integers(member(zip, major_name)?, index_type, nnz, &major_index)?;
        "coo"
    } else {
        write_integers(member(zip, "indices")?, index_type, nnz, &minor_index)?;
        write_integers(member(zip, "indptr")?, index_type, major.len + 1, &|vector| pattern.offset(vector) as u64)?;
        if *layout == Layout::ByRow { "csr" } else { "csc" }
    };

    let out = member(zip, "format")?;
    write_header(out, "|S3", &[], Layout::ByRow)?;
    out.write_all(format.as_bytes()).map_err(system_error)?;

    write_integers(member(zip, "shape")?, Type::I64, 2, &|axis| [rows, cols][axis])?;
    write_array(member(zip, "data")?, values.ty, &[nnz], Layout::ByRow, &mut |start, block| {
        let positions = (start..).map(|position| position * values.step());
        host::gather(values.ty.size(), values.bytes, positions, block);
    })?;
    if matrix.format() == Format::Full {
        write_true(member(zip, DENSE_MARK)?)?;
    }
    write_true(member(zip, "_is_array")?)
}

fn write_true(out: &mut dyn Write) -> Result<()> {
    write_array(out, Type::Bool, &[], Layout::ByRow, &mut |_, flag| flag.fill(1))
}

/// Begins the array of this name.
fn member<'a, W: Write + Seek>(zip: &'a mut ZipWriter<W>, name: &str) -> Result<&'a mut dyn Write> {
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
    zip.start_file(format!("{name}.npy"), options).map_err(system_error)?;
    Ok(zip)
}

/// Writes `item(0)` to `item(len - 1)` as `ty`, which is `i32` or `i64`.
fn write_integers(out: &mut dyn Write, ty: Type, len: u64, item: &dyn Fn(usize) -> u64) -> Result<()> {
    write_array(out, ty, &[len], Layout::ByRow, &mut |start, block| {
        if ty == Type::I32 {
            for (place, number) in typed_mut(block).iter_mut().zip(start..) {
                *place = item(number) as i32;
            }
        } else {
            for (place, number) in typed_mut(block).iter_mut().zip(start..) {
                *place = item(number) as i64;
            }
        }
    })
}
