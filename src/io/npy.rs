//! NumPy's `.npy`: a header, then the raw items of one array.

use std::io::{Read, Write};

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriterBuilder};

use super::unplaced;
use crate::algebra::{Element, Type};
use crate::error::ensure;
use crate::matrix::Array;
use crate::{AnyMatrix, Error, Layout, Matrix, Result, host, with_type};

const BLOCK_BYTES: usize = 1 << 20;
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
        let header = NpyHeader::from_reader(&mut source).map_err(unplaced)?;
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
                "its dtype is {}; convert it to bool, an integer type, float32 or float64",
                self.kind
            ))
        })
    }

    /// The items, which must be of type `T`.
    pub(super) fn items<T: Element>(mut self) -> Result<Vec<T>> {
        let promised = self.shape.iter().fold(1_u128, |count, &size| count.saturating_mul(size.into()));
        let room = self.most_bytes / size_of::<T>() as u64;
        ensure!(promised <= room.into(), "the header promises {promised} items, and there is room for at most {room}");
        let mut items = host::zeroed::<T>(promised as usize)?;
        let mut block = host::Scratch::default();
        for places in items.chunks_mut(BLOCK_BYTES / size_of::<T>()) {
            let block = block.take(size_of_val(places));
            self.source
                .read_exact(block)
                .map_err(|cause| Error::Invalid(format!("its {promised} items cannot be read: {cause}")))?;
            if self.kind.endianness() == Endianness::Big {
                block.chunks_exact_mut(size_of::<T>()).for_each(<[u8]>::reverse);
            }
            if T::TYPE == Type::Bool {
                block.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
            }
            places.copy_from_slice(host::typed(block));
        }
        // Reading to the end is what makes an archive check its CRC.
        ensure!(
            self.source.read(&mut [0]).map_err(unplaced)? == 0,
            "more data follows the {promised} items of its shape"
        );
        Ok(items)
    }

    /// The items of an integer array of any type.
    pub(super) fn integers(self) -> Result<Array> {
        let ty = self.element_type()?;
        ensure!(!ty.is_float(), "it holds {ty}, not integers");
        with_type!(ty, T => self.items::<T>().map(Array::from))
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
        _ if ty.is_signed() => TypeChar::Int,
        _ => TypeChar::Uint,
    }
}

/// An array of one dimension is a column.
pub(super) fn read_matrix(source: impl Read, most_bytes: u64) -> Result<AnyMatrix> {
    let array = Npy::open(source, most_bytes)?;
    let shape = match *array.shape {
        [rows] => (rows, 1),
        [rows, cols] => (rows, cols),
        _ => return Err(Error::Invalid(format!("the array has {} dimensions, and a matrix has 2", array.shape.len()))),
    };
    with_type!(array.element_type()?, T => Ok(Matrix::<T>::from_dense(shape, array.layout, array.items()?)?.into()))
}

pub(super) fn write_header(out: &mut dyn Write, dtype: &str, shape: &[u64], layout: Layout) -> Result<()> {
    let dtype = DType::Plain(dtype.parse().map_err(|cause| Error::Invalid(format!("{cause}")))?);
    let options =
        npyz::WriteOptions::new_header_only().dtype(dtype).shape(shape).order(layout.order(Order::C, Order::Fortran).0);
    options.writer(out).write_header_only().map(drop).map_err(unplaced)
}

pub(super) fn write_array<T: Element>(
    out: &mut dyn Write,
    shape: &[u64],
    layout: Layout,
    mut items: impl Iterator<Item = T>,
) -> Result<()> {
    let order = if size_of::<T>() == 1 { Endianness::Irrelevant } else { Endianness::of_machine() };
    write_header(out, &format!("{}{}{}", order.to_str(), type_char(T::TYPE).to_str(), size_of::<T>()), shape, layout)?;
    let mut block = Vec::new();
    loop {
        block.clear();
        block.extend(items.by_ref().take(BLOCK_BYTES / size_of::<T>()));
        if block.is_empty() {
            return Ok(());
        }
        out.write_all(bytemuck::cast_slice(&block)).map_err(unplaced)?;
    }
}

/// A position with no entry is written as zero, with a warning.
pub(super) fn write_matrix<T: Element>(matrix: &Matrix<T>, out: &mut dyn Write) -> Result<()> {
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
    let mut entries =
        matrix.iter()?.map(|(row, col, value)| (layout.order(row * cols + col, col * rows + row).0, value)).peekable();
    let items =
        (0..places as u64).map(|place| entries.next_if(|entry| entry.0 == place).map_or(T::zeroed(), |entry| entry.1));
    write_array(out, &[rows, cols], layout, items)
}
