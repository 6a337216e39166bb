//! Reads NumPy's `.npy`: a header, then the raw items of one array.

use std::io::{ErrorKind, Read};
use std::ops::Range;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr};

use super::{Share, bad_content, ensure_content};
use crate::algebra::Type;
use crate::host::Items;
use crate::storage::{Array, Region, Storage};
use crate::{AnyMatrix, Layout, Result};

/// An array whose header has been read, and whose items come next.
pub(super) struct Npy<R> {
    source: R,
    /// The size of the file or of the archive's member.
    max_bytes: u64,
    pub(super) shape: Vec<u64>,
    layout: Layout,
    dtype: TypeStr,
}

impl<R: Read> Npy<R> {
    pub(super) fn open(mut source: R, max_bytes: u64) -> Result<Self> {
        // From version 2 on, the header's length has four bytes, and the parser would allocate whatever they claim.
        let mut start = [0; 12];
        source.read_exact(&mut start).map_err(bad_content)?;
        let version = start[6];
        ensure_content!(version < 2 || start[10..] == [0, 0], "its header claims to be over 65535 bytes long");

        let header = NpyHeader::from_reader(start.chain(&mut source)).map_err(bad_content)?;
        let header = npyz::NpyFile::with_header(header, std::io::empty());
        let DType::Plain(dtype) = header.dtype() else { return Err(bad_content("it holds records, not numbers")) };
        let layout = if header.order() == Order::C { Layout::ByRow } else { Layout::ByColumn };
        Ok(Self { source, max_bytes, shape: header.shape().to_vec(), layout, dtype })
    }

    fn element_type(&self) -> Result<Type> {
        let dtype = &self.dtype;
        let matches = |&ty: &Type| type_char(ty) == dtype.type_char() && ty.size() as u64 == dtype.size_field();
        Type::ALL.into_iter().find(matches).ok_or_else(|| {
            let supported = "bool, an integer type, float32, float64, complex64 or complex128";
            bad_content(format!("its dtype is {dtype}; convert it to {supported}"))
        })
    }

    /// The number of items that the header promises, or `u64::MAX` if that is more.
    pub(super) fn len(&self) -> u64 {
        self.shape.iter().copied().fold(1, u64::saturating_mul)
    }

    /// Reads the array to its end, and keeps the items in `kept`, which must lie within it.
    pub(super) fn items(mut self, kept: Range<u64>) -> Result<Array> {
        let ty = self.element_type()?;
        let len = self.len();
        let room = self.max_bytes / ty.size() as u64;
        ensure_content!(len <= room, "the header promises {len} items, and there is room for at most {room}");

        let mut items = Items::zeroed(ty.size(), (kept.end - kept.start) as usize)?;
        let bytes = items.bytes_mut();
        self.read_part(bytes, kept.start * ty.size() as u64, (len - kept.end) * ty.size() as u64)
            .map_err(|cause| bad_content(format!("its {len} items cannot be read: {cause}")))?;
        // Reading to the end is what makes an archive check its CRC.
        let is_at_end = self.source.read(&mut [0]).map_err(bad_content)? == 0;
        ensure_content!(is_at_end, "more data follows the {len} items of its shape");

        if ty == Type::Bool {
            for byte in bytes {
                *byte = u8::from(*byte != 0);
            }
        } else if self.dtype.endianness() != Endianness::of_machine() {
            for number in bytes.chunks_exact_mut(ty.part().size()) {
                number.reverse();
            }
        }
        Ok(Array::new(ty, items))
    }

    fn read_part(&mut self, part: &mut [u8], bytes_before: u64, bytes_after: u64) -> std::io::Result<()> {
        self.skip(bytes_before)?;
        self.source.read_exact(part)?;
        self.skip(bytes_after)
    }

    fn skip(&mut self, bytes: u64) -> std::io::Result<()> {
        let skipped = std::io::copy(&mut self.source.by_ref().take(bytes), &mut std::io::sink())?;
        if skipped < bytes { Err(ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
    }

    /// As [`Self::items`], for an array that must be of an integer type.
    pub(super) fn integers(self, kept: Range<u64>) -> Result<Array> {
        let ty = self.element_type()?;
        ensure_content!(!ty.rounds(), "it holds {ty}, not integers");
        self.items(kept)
    }

    /// The ASCII text of a string array with one short item, which may be of bytes or of UTF-32.
    pub(super) fn text(self) -> Result<String> {
        let mut bytes = Vec::new();
        self.source.take(64).read_to_end(&mut bytes).map_err(bad_content)?;
        Ok(bytes.into_iter().filter(|&byte| byte != 0).map(char::from).collect())
    }
}

/// The letter for the kind of `ty` in a dtype such as `<f8`.
pub(super) fn type_char(ty: Type) -> TypeChar {
    match ty {
        Type::Bool => TypeChar::Bool,
        _ if ty.is_float() => TypeChar::Float,
        _ if ty.is_complex() => TypeChar::Complex,
        _ if ty.is_signed() => TypeChar::Int,
        _ => TypeChar::Uint,
    }
}

/// The shape of the matrix for an array of these dimensions. An array of one dimension is a column.
pub(super) fn matrix_shape(dimensions: &[u64]) -> Result<(u64, u64)> {
    match *dimensions {
        [rows] => Ok((rows, 1)),
        [rows, cols] => Ok((rows, cols)),
        _ => Err(bad_content(format!("the array has {} dimensions, and a matrix has 2", dimensions.len()))),
    }
}

pub(super) fn read_matrix(source: impl Read, max_bytes: u64, share: Share) -> Result<AnyMatrix> {
    let array = Npy::open(source, max_bytes)?;
    let shape = matrix_shape(&array.shape)?;
    let layout = array.layout;
    let read_region = |region: Region| {
        // A share is whole vectors, so its items are consecutive. A shape that overflows is refused by `items`.
        let (vectors, indices) = layout.order(&region.rows, &region.cols);
        let kept = vectors.start.saturating_mul(indices.end)..vectors.end.saturating_mul(indices.end);
        Storage::from_dense(region.shape(), layout, array.items(kept)?)
    };
    share.of_vectors(shape, layout, read_region).map(AnyMatrix::wrap)
}
