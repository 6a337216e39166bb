//! NumPy's `.npy`: a header, then the raw items of one array.

use std::io::{Read, Write};
use std::ops::Range;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriterBuilder};

use super::{Share, unplaced};
use crate::algebra::Type;
use crate::error::ensure;
use crate::host::{Items, Scratch};
use crate::storage::{Array, Region, Storage};
use crate::{AnyMatrix, Error, Layout, Result};

const BLOCK_ITEMS: usize = 1 << 16;
/// A larger array is a sparse matrix written to the wrong kind of file, and would fill the disk.
const MOST_PLACES: u128 = 1 << 36;

/// An array whose header has been read, and whose items come next.
pub(super) struct Npy<R> {
    source: R,
    /// The size of the file or of the archive's member.
    most_bytes: u64,
    pub(super) shape: Vec<u64>,
    layout: Layout,
    kind: npyz::TypeStr,
}

impl<R: Read> Npy<R> {
    pub(super) fn open(mut source: R, most_bytes: u64) -> Result<Self> {
        // The parser would allocate whatever length a later version's header claims.
        let mut start = [0; 12];
        source.read_exact(&mut start).map_err(unplaced)?;
        ensure!(start[6] < 2 || start[10..] == [0, 0], "its header claims to be over 65535 bytes long");
        let header = NpyHeader::from_reader(start.chain(&mut source)).map_err(unplaced)?;
        let header = npyz::NpyFile::with_header(header, std::io::empty());
        let DType::Plain(kind) = header.dtype() else {
            return Err(Error::Invalid("it holds records, not numbers".into()));
        };
        let layout = if header.order() == Order::C { Layout::ByRow } else { Layout::ByColumn };
        Ok(Self { source, most_bytes, shape: header.shape().to_vec(), layout, kind })
    }

    pub(super) fn element_type(&self) -> Result<Type> {
        let matching =
            |&ty: &Type| (type_char(ty), ty.size() as u64) == (self.kind.type_char(), self.kind.size_field());
        Type::ALL.into_iter().find(matching).ok_or_else(|| {
            Error::Invalid(format!(
                "its dtype is {}; convert it to bool, an integer type, float32, float64, complex64 or complex128",
                self.kind
            ))
        })
    }

    /// The items in the `part` that is chosen, given how many there are.
    pub(super) fn items(mut self, part: impl FnOnce(u64) -> Range<u64>) -> Result<Array> {
        let (ty, promised) =
            (self.element_type()?, self.shape.iter().fold(1_u128, |count, &size| count.saturating_mul(size.into())));
        let (size, room) = (ty.size() as u64, self.most_bytes / ty.size() as u64);
        ensure!(promised <= room.into(), "the header promises {promised} items, and there is room for at most {room}");
        let part = part(promised as u64);
        let mut items = Items::zeroed(ty.size(), (part.end - part.start) as usize)?;
        let bytes = items.bytes_mut();
        let skip =
            |source: &mut R, count: u64| match std::io::copy(&mut source.take(count * size), &mut std::io::sink())? {
                skipped if skipped < count * size => Err(std::io::ErrorKind::UnexpectedEof.into()),
                _ => Ok(()),
            };
        skip(&mut self.source, part.start)
            .and_then(|()| self.source.read_exact(bytes))
            .and_then(|()| skip(&mut self.source, promised as u64 - part.end))
            .map_err(|cause| Error::Invalid(format!("its {promised} items cannot be read: {cause}")))?;
        if ty == Type::Bool {
            bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        } else if self.kind.endianness() != Endianness::of_machine() {
            bytes.chunks_exact_mut(ty.part().size()).for_each(<[u8]>::reverse);
        }
        // Reading to the end is what makes an archive check its CRC.
        ensure!(
            self.source.read(&mut [0]).map_err(unplaced)? == 0,
            "more data follows the {promised} items of its shape"
        );
        Ok(Array::new(ty, items))
    }

    /// The items of an integer array of any type.
    pub(super) fn integers(self, part: impl FnOnce(u64) -> Range<u64>) -> Result<Array> {
        let ty = self.element_type()?;
        ensure!(!ty.rounds(), "it holds {ty}, not integers");
        self.items(part)
    }

    /// The ASCII text of a string array with one item.
    pub(super) fn text(self) -> Result<String> {
        let mut bytes = Vec::new();
        self.source.take(64).read_to_end(&mut bytes).map_err(unplaced)?;
        Ok(bytes.into_iter().filter(|&byte| byte != 0).map(char::from).collect())
    }
}

fn type_char(ty: Type) -> TypeChar {
    match ty {
        Type::Bool => TypeChar::Bool,
        _ if ty.is_float() => TypeChar::Float,
        _ if ty.is_complex() => TypeChar::Complex,
        _ if ty.is_signed() => TypeChar::Int,
        _ => TypeChar::Uint,
    }
}

/// An array of one dimension is a column.
pub(super) fn read_matrix(source: impl Read, most_bytes: u64, share: Share) -> Result<AnyMatrix> {
    let array = Npy::open(source, most_bytes)?;
    let shape = match *array.shape {
        [rows] => (rows, 1),
        [rows, cols] => (rows, cols),
        _ => return Err(Error::Invalid(format!("the array has {} dimensions, and a matrix has 2", array.shape.len()))),
    };
    let layout = array.layout;
    let read = |[rows, cols]: Region| {
        let (vectors, indices) = layout.order(&rows, &cols);
        let items = array.items(|_| vectors.start * indices.end..vectors.end * indices.end)?;
        Storage::from_dense((rows.end - rows.start, cols.end - cols.start), layout, items)
    };
    share.of_vectors(shape, layout, read).map(AnyMatrix::wrap)
}

pub(super) fn write_header(out: &mut dyn Write, dtype: &str, shape: &[u64], layout: Layout) -> Result<()> {
    let dtype = DType::Plain(dtype.parse().map_err(|cause| Error::Invalid(format!("{cause}")))?);
    let options =
        npyz::WriteOptions::new_header_only().dtype(dtype).shape(shape).order(layout.order(Order::C, Order::Fortran).0);
    options.writer(out).write_header_only().map(drop).map_err(unplaced)
}

/// Writes an array's header, and then what `fill(start, block)` makes of zeros for its items from `start` on.
pub(super) fn write_array(
    out: &mut dyn Write,
    (ty, shape, layout): (Type, &[u64], Layout),
    fill: &mut dyn FnMut(usize, &mut [u8]),
) -> Result<()> {
    let order = if ty.size() == 1 { Endianness::Irrelevant } else { Endianness::of_machine() };
    write_header(out, &format!("{}{}{}", order.to_str(), type_char(ty).to_str(), ty.size()), shape, layout)?;
    let (len, mut room) = (shape.iter().product::<u64>() as usize, Scratch::default());
    (0..len).step_by(BLOCK_ITEMS).try_for_each(|start| {
        let block = room.take(BLOCK_ITEMS.min(len - start) * ty.size());
        block.fill(0);
        fill(start, block);
        out.write_all(block).map_err(unplaced)
    })
}

/// A position with no entry is written as zero, with a warning.
pub(super) fn write_matrix(matrix: &AnyMatrix, out: &mut dyn Write) -> Result<()> {
    let (rows, cols) = matrix.shape();
    let (layout, places) = (matrix.layout(), u128::from(rows) * u128::from(cols));
    ensure!(
        places <= MOST_PLACES,
        ".npy is dense, and a {rows}x{cols} array is over the limit of 2^36 items; write .npz"
    );
    if let absent @ 1.. = places as u64 - matrix.entries() {
        tracing::warn!(
            "warning: .npy is dense, so {absent} positions with no entry are written as zero; .npz and .mtx keep them apart"
        );
    }
    let (values, place) =
        (matrix.storage()?.core.values.host()?, |row, col| layout.order(row * cols + col, col * rows + row).0 as usize);
    let (size, mut entries) =
        (values.ty.size(), matrix.storage()?.positions()?.map(|(row, col, at)| (place(row, col), at)).peekable());
    write_array(out, (values.ty, &[rows, cols], layout), &mut |start, block| {
        while let Some((place, position)) = entries.next_if(|entry| entry.0 < start + block.len() / size) {
            block[(place - start) * size..][..size].copy_from_slice(values.at(position));
        }
    })
}
