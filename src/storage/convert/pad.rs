//! Makes a bitmap full by writing one value to its holes, which are the positions that have no entry.

use std::hint::select_unpredictable;

use crate::Result;
use crate::algebra::Scalar;
use crate::host::{self, GRAIN, typed_mut, with_same_size_type};
use crate::storage::{Array, Core, Storage, Structure, Values};

/// This many flags are tested at once, and their values are passed over if all are set.
const BLOCK: usize = 32;

impl Storage {
    /// A bitmap as a full matrix, with `padding` in its holes. Its values are changed in place unless they are shared.
    /// A matrix in any other format is returned as it is.
    pub(crate) fn padded(mut self, padding: Scalar) -> Result<Self> {
        let Some(present) = self.core.present().cloned() else { return Ok(self) };
        if self.is_complete() {
            self.core.structure = Structure::Full;
            return Ok(self);
        }
        let mut values = match self.core.values {
            Values::Each(values) => values,
            Values::Iso(value) => Array::filled(value, present.len())?,
        };
        let size = padding.ty.size();
        let pieces = values.bytes_mut()?.chunks_mut(GRAIN * size).zip(present.bytes()?.chunks(GRAIN));
        host::map_each(pieces, |(values, flags)| {
            with_same_size_type!(size, Item => {
                fill_holes::<Item>(typed_mut(values), flags, bytemuck::pod_read_unaligned(padding.bytes()))
            })
        });
        Ok(Self { core: Core::full(self.core.vectors, self.core.width, Values::Each(values)), ..self })
    }
}

fn fill_holes<Item: Copy>(values: &mut [Item], flags: &[u8], padding: Item) {
    for (values, flags) in values.chunks_mut(BLOCK).zip(flags.chunks(BLOCK)) {
        if *flags == [1; BLOCK] {
            continue;
        }
        for (value, &flag) in values.iter_mut().zip(flags) {
            *value = select_unpredictable(flag != 0, *value, padding);
        }
    }
}
