//! Writes NumPy's `.npy`.

use std::io::Write;

use npyz::{DType, Endianness, Order, WriteOptions, WriterBuilder};

use super::npy::type_char;
use super::{bad_content, ensure_content, system_error};
use crate::algebra::Type;
use crate::host::Scratch;
use crate::{AnyMatrix, Layout, Result};

const BLOCK_ITEMS: usize = 1 << 16;
/// A larger array is a sparse matrix written to the wrong kind of file, and would fill the disk.
const MAX_ITEMS: u128 = 1 << 36;

pub(super) fn write_header(out: &mut dyn Write, dtype: &str, shape: &[u64], layout: Layout) -> Result<()> {
    let dtype = DType::Plain(dtype.parse().map_err(bad_content)?);
    let order = if layout == Layout::ByRow { Order::C } else { Order::Fortran };
    let options = WriteOptions::new_header_only().dtype(dtype).shape(shape).order(order);
    options.writer(out).write_header_only().map_err(system_error)?;
    Ok(())
}

/// Writes an array a block at a time. `fill(start, block)` gets zeros, and sets the items from number `start` on.
pub(super) fn write_array(
    out: &mut dyn Write,
    ty: Type,
    shape: &[u64],
    layout: Layout,
    fill: &mut dyn FnMut(usize, &mut [u8]),
) -> Result<()> {
    let byte_order = if ty.size() == 1 { Endianness::Irrelevant } else { Endianness::of_machine() };
    let dtype = format!("{}{}{}", byte_order.to_str(), type_char(ty).to_str(), ty.size());
    write_header(out, &dtype, shape, layout)?;
    let len = shape.iter().product::<u64>() as usize;
    let mut scratch = Scratch::default();
    for start in (0..len).step_by(BLOCK_ITEMS) {
        let block = scratch.take(BLOCK_ITEMS.min(len - start) * ty.size());
        block.fill(0);
        fill(start, block);
        out.write_all(block).map_err(system_error)?;
    }
    Ok(())
}

/// A position with no entry is written as zero, with a warning.
pub(super) fn write_matrix(matrix: &AnyMatrix, out: &mut dyn Write) -> Result<()> {
    let (rows, cols) = matrix.shape();
    let items = u128::from(rows) * u128::from(cols);
    ensure_content!(
        items <= MAX_ITEMS,
        ".npy is dense, and a {rows}x{cols} array is over the limit of 2^36 items; write .npz"
    );
    let absent = items as u64 - matrix.entries();
    if absent > 0 {
        tracing::warn!(
            "warning: .npy is dense, so {absent} positions with no entry are written as zero; .npz and .mtx keep them apart"
        );
    }
    let layout = matrix.layout();
    let item_number = |row: u64, col: u64| match layout {
        Layout::ByRow => (row * cols + col) as usize,
        Layout::ByColumn => (col * rows + row) as usize,
    };
    let storage = matrix.storage()?;
    let values = storage.core.values.host()?;
    let size = values.ty.size();
    let mut entries = storage.positions()?.map(|(row, col, position)| (item_number(row, col), position)).peekable();
    write_array(out, values.ty, &[rows, cols], layout, &mut |start, block| {
        let end = start + block.len() / size;
        while let Some((item, position)) = entries.next_if(|&(item, _)| item < end) {
            block[(item - start) * size..][..size].copy_from_slice(values.at(position));
        }
    })
}
