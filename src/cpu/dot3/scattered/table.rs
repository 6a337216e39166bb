//! The table that holds a resident vector's values, and the dot products of streamed vectors with it.
//!
//! The table has a *code* for every index: the bits of the value XOR a constant, the *salt*, or zero where the vector
//! has no entry. One load thus gives both the value and whether it exists. If a value equals the salt, another salt is
//! chosen.

use std::ops::Range;

use crate::Result;
use crate::algebra::{Code, DynMonoid, ScatteredDots, ScatteredLoop};
use crate::cpu::dot3::worker::Roles;
use crate::cpu::matching::Sides;
use crate::host::simd::Cpu;
use crate::host::{self, Items, Scratch, Span, typed, typed_mut};
use crate::storage::HostValues;

const LANES: usize = ScatteredDots::LANES;
const MAX_LENGTH: usize = ScatteredDots::MAX_LENGTH;
/// The first salt that is tried. As a float of either size it is an ordinary number, which is quick to multiply.
const FIRST_SALT: u64 = 0x3FA9_5E1D_A7C3_9B61;

/// The table, and what else the semiring's loop needs.
pub(super) struct Table<'a> {
    cpu: Cpu,
    add: &'a DynMonoid,
    run: ScatteredLoop,
    /// A code for each index, as [`ScatteredDots`] takes them.
    codes: Items,
    salt: u64,
    indices: Sides<&'a [u32]>,
    values: Sides<HostValues<'a>>,
    /// If the streamed operand is iso, copies of its value.
    iso_values: Scratch,
}

impl<'a> Table<'a> {
    pub(super) fn new(cpu: Cpu, add: &'a DynMonoid, run: ScatteredLoop, roles: Roles<'a>) -> Result<Self> {
        let Sides { resident, streamed } = roles.vectors;
        let size = add.ty().size();
        let mut iso_values = Scratch::default();
        if roles.values.streamed.iso {
            host::fill(roles.values.streamed.bytes, iso_values.take(MAX_LENGTH * size));
        }
        let indices = Sides { resident: resident.indices(), streamed: streamed.indices() };
        let codes = Items::zeroed(size, resident.width)?;
        Ok(Self { cpu, add, run, codes, salt: FIRST_SALT, indices, values: roles.values, iso_values })
    }

    /// The bytes of a value.
    pub(super) fn size(&self) -> usize {
        self.add.ty().size()
    }

    /// Puts the resident operand's entries at `positions` in the table, which is empty.
    #[inline]
    pub(super) fn scatter(&mut self, positions: impl Iterator<Item = usize> + Clone) {
        while !self.scatter_with_salt(positions.clone()) {
            // Trying the neighbours of a salt in turn would be slow for a vector of consecutive integers.
            self.salt = self.salt.wrapping_mul(0x5851_F42D_4C95_7F2D).wrapping_add(1);
        }
    }

    /// Returns false if a value equals the salt, and so would pass for no entry.
    #[inline]
    fn scatter_with_salt(&mut self, positions: impl Iterator<Item = usize>) -> bool {
        if self.size() == size_of::<u32>() {
            self.scatter_as::<u32>(positions)
        } else {
            self.scatter_as::<u64>(positions)
        }
    }

    #[inline]
    fn scatter_as<C: Code>(&mut self, positions: impl Iterator<Item = usize>) -> bool {
        let table = typed_mut::<C>(self.codes.bytes_mut());
        let indices = self.indices.resident;
        let values = typed::<C>(self.values.resident.bytes);
        let value_positions = if self.values.resident.iso { 0 } else { usize::MAX };
        let salt = C::of_high_bits(self.salt);
        for position in positions {
            let code = values[position & value_positions] ^ salt;
            if code == C::zeroed() {
                return false;
            }
            table[indices[position] as usize] = code;
        }
        true
    }

    #[inline]
    pub(super) fn clear(&mut self, indices: &[u32]) {
        fn clear_as<C: Code>(table: &mut [C], indices: &[u32]) {
            for &index in indices {
                table[index as usize] = C::zeroed();
            }
        }
        if self.size() == size_of::<u32>() {
            clear_as::<u32>(typed_mut(self.codes.bytes_mut()), indices)
        } else {
            clear_as::<u64>(typed_mut(self.codes.bytes_mut()), indices)
        }
    }

    /// Computes the dot products of the table with the first `has_term.len()` vectors of `spans`.
    #[inline]
    pub(super) fn compute(&self, spans: &[Span], sums: &mut [u8], has_term: &mut [bool]) {
        let size = self.size();
        let mut done = self.run_loop(spans, sums, has_term);
        while done < has_term.len() {
            has_term[done] = self.compute_in_parts(spans[done], &mut sums[done * size..][..size]);
            done += 1;
            done += self.run_loop(&spans[done..], &mut sums[done * size..], &mut has_term[done..]);
        }
    }

    /// Runs the semiring's loop, which stops at the first vector that it cannot take whole. Returns how many it
    /// computed.
    #[inline]
    fn run_loop(&self, spans: &[Span], sums: &mut [u8], has_term: &mut [bool]) -> usize {
        let HostValues { bytes, iso: is_iso, .. } = self.values.streamed;
        let values = if is_iso { self.iso_values.written(MAX_LENGTH * self.size()) } else { bytes };
        let Self { salt, add, .. } = *self;
        let table = self.codes.bytes();
        let indices = self.indices.streamed;
        let neutral = &add.neutral;
        (self.run)(self.cpu, ScatteredDots { table, salt, indices, values, is_iso, spans, neutral, sums, has_term })
    }

    /// The dot product of the table with a vector that the loop does not take whole. Returns true if it has a term.
    fn compute_in_parts(&self, streamed: Span, sum: &mut [u8]) -> bool {
        /// The sums of this many parts are added up at a time.
        const PARTS: usize = 16;
        let size = self.size();
        let len = streamed.len as usize;
        let mut spans = [Span::default(); PARTS];
        let mut sums = [0_u64; PARTS];
        let mut has_term = [false; PARTS];
        let sums: &mut [u8] = bytemuck::cast_slice_mut(&mut sums);

        let mut part_len = MAX_LENGTH;
        while part_len * PARTS < len {
            part_len *= PARTS;
        }
        let parts = len.div_ceil(part_len);
        for (span, part) in spans.iter_mut().zip(host::ranges(streamed.positions(), part_len)) {
            *span = Span { start: part.start, len: part.len() as u32 };
        }
        match parts {
            0 => return false,
            1 => return self.compute_padded(streamed, sum),
            _ => self.compute(&spans[..parts], &mut sums[..parts * size], &mut has_term[..parts]),
        }
        let live = host::retain_flagged(size, sums, &has_term[..parts]);
        if live > 0 {
            self.add.reduce_runs(&sums[..live * size], &[live as u32], sum);
        }
        live > 0
    }

    /// The dot product of the table with a vector at the very end of its operand. The vector is copied and padded,
    /// since the loop reads whole blocks. Returns true if the dot product has a term.
    fn compute_padded(&self, streamed: Span, sum: &mut [u8]) -> bool {
        let size = self.size();
        let len = streamed.len as usize;
        let mut indices = streamed.of(self.indices.streamed).to_vec();
        indices.resize(len + LANES, 0);
        let mut values = Scratch::default();
        let values = values.take((len + LANES) * size);
        let positions = streamed.positions().map(|at| if self.values.streamed.iso { 0 } else { at });
        host::gather(size, self.values.streamed.bytes, positions, values);

        let mut has_term = [false];
        let job = ScatteredDots {
            table: self.codes.bytes(),
            salt: self.salt,
            indices: &indices,
            values,
            is_iso: false,
            spans: &[Span { start: 0, len: streamed.len }],
            neutral: &self.add.neutral,
            sums: sum,
            has_term: &mut has_term,
        };
        (self.run)(self.cpu, job);
        has_term[0]
    }

    /// The dot product of two vectors of which the resident one is much the longer, and is not in the table.
    pub(super) fn compute_by_search(&mut self, resident: Span, streamed: Span, sum: &mut [u8]) -> bool {
        let keys = streamed.of(self.indices.streamed);
        let matches = positions_of(keys, self.indices.resident, resident.positions());
        self.scatter(matches);
        let mut has_term = [false];
        self.compute(&[streamed], sum, &mut has_term);
        self.clear(keys);
        has_term[0]
    }
}

/// The positions within a `range` of `indices` at which one of `keys` stands. Both ascend.
pub(in crate::cpu::dot3) fn positions_of(
    keys: &[u32],
    indices: &[u32],
    range: Range<usize>,
) -> impl Iterator<Item = usize> + Clone {
    let mean_gap = range.len() / keys.len().max(1) + 1;
    let indices = &indices[..range.end];
    let mut position = range.start;
    keys.iter().filter_map(move |&key| {
        position += host::gallop(&indices[position..], key, mean_gap);
        (indices.get(position) == Some(&key)).then_some(position)
    })
}
