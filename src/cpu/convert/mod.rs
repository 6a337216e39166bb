//! Concatenation of arrays, in one parallel pass. The CPU's other conversions, such as transposes and changes of
//! format, are in `storage`, which needs them itself.

use crate::Result;
use crate::algebra::Type;
use crate::host::{self, typed_mut};
use crate::kernel::Part;
use crate::storage::Array;

/// The parts, end to end. There is at least one, and all have one type.
pub(super) fn concatenate(parts: &[Part]) -> Result<Array> {
    let ty = parts[0].array.ty();
    let size = ty.size();
    let starts = host::prefix_sums(parts.iter().map(|part| part.range.len()));
    let mut sources = Vec::new();
    for part in parts {
        sources.push(&part.array.bytes()?[part.range.start * size..part.range.end * size]);
    }
    // A piece of the result may cover several parts, or only some of one.
    Array::in_pieces(ty, starts[parts.len()], &|first, out| {
        let mut filled = 0;
        while filled < out.len() {
            let position = first + filled / size;
            let part = starts.partition_point(|&start| start <= position) - 1;
            let source = &sources[part][(position - starts[part]) * size..];
            let len = source.len().min(out.len() - filled);
            let copied = &mut out[filled..filled + len];
            copied.copy_from_slice(&source[..len]);
            add_to_each(copied, ty, parts[part].added);
            filled += len;
        }
    })
}

/// Adds a number, with wrapping, to offsets or indices. Values of other types come with zero.
fn add_to_each(items: &mut [u8], ty: Type, added: u64) {
    if added == 0 {
        return;
    }
    if ty == Type::U32 {
        for item in typed_mut::<u32>(items) {
            *item = item.wrapping_add(added as u32);
        }
    } else {
        for item in typed_mut::<u64>(items) {
            *item = item.wrapping_add(added);
        }
    }
}
