//! Lays parts of arrays end to end.

use crate::Result;
use crate::algebra::Type;
use crate::host::{self, typed_mut};
use crate::kernel::Part;
use crate::storage::Array;

/// There is at least one part, and all have one type.
pub(crate) fn join(parts: &[Part]) -> Result<Array> {
    let (ty, starts) = (parts[0].array.ty(), host::prefix_sums(parts.iter().map(|part| part.range.len())));
    let sources = parts.iter().map(|part| part.array.bytes()).collect::<Result<Vec<_>>>()?;
    Array::in_pieces(ty, starts[parts.len()], &|mut position, mut out| {
        while !out.is_empty() {
            let k = starts.partition_point(|&start| start <= position) - 1;
            let items =
                &sources[k][(parts[k].range.start + position - starts[k]) * ty.size()..parts[k].range.end * ty.size()];
            let own = out.split_off_mut(..items.len().min(out.len())).expect("it is within the piece");
            own.copy_from_slice(&items[..own.len()]);
            position += own.len() / ty.size();
            match (parts[k].added, ty) {
                (0, _) => {}
                (added, Type::U32) => {
                    typed_mut::<u32>(own).iter_mut().for_each(|item| *item = item.wrapping_add(added as u32))
                }
                (added, _) => typed_mut::<u64>(own).iter_mut().for_each(|item| *item = item.wrapping_add(added)),
            }
        }
    })
}
