//! What passes from one link of a chain to the next: a batch of positions, with a flag and a value for each.

use std::ops::Range;

use crate::cpu::compact::{copy_live, flags_to_words};
use crate::cpu::ewise::op::LocalIndices;
use crate::cpu::ewise::probe::{HostStructure, IndexLists};
use crate::cpu::values::BATCH;
use crate::host::simd::Cpu;
use crate::host::{self, Flag, Scratch, typed_mut};

/// The numbers of a batch's places.
static EVERY_PLACE: [u32; BATCH] = {
    let mut numbers = [0; BATCH];
    let mut number = 0;
    while number < BATCH {
        numbers[number] = number as u32;
        number += 1;
    }
    numbers
};

/// Some positions of the domain, among a few consecutive places.
#[derive(Clone)]
pub(super) struct Batch<'a> {
    pub(super) places: Range<usize>,
    /// Which of the places they are, counted from the first. It is `None` if they are all.
    pub(super) chosen: Option<&'a [u32]>,
}

impl Batch<'_> {
    pub(super) fn len(&self) -> usize {
        self.chosen.map_or(self.places.len(), <[u32]>::len)
    }

    /// The numbers of the batch's positions among its places, as in `chosen`, but listed even if they are all the
    /// places.
    pub(super) fn numbers(&self) -> &[u32] {
        self.chosen.unwrap_or(&EVERY_PLACE[..self.places.len()])
    }
}

/// What a link gives for a batch. A position with no entry has some value of the right type.
#[derive(Clone, Copy)]
pub(super) struct Outcome<'a> {
    /// It is `None` if every position has an entry.
    pub(super) present: Option<&'a [Flag]>,
    pub(super) values: &'a [u8],
}

/// The flags of `len` positions, of which `None` means that all are set.
pub(super) fn flags_or_all(present: Option<&[Flag]>, len: usize) -> &[Flag] {
    present.unwrap_or(&[Flag::SET; BATCH][..len])
}

/// Buffers for the local indices of a batch.
#[derive(Default)]
pub(super) struct BatchIndices {
    of_places: IndexLists,
    of_chosen: IndexLists,
}

impl BatchIndices {
    pub(super) fn list<'a>(&'a mut self, domain: HostStructure<'a>, batch: &Batch<'_>) -> LocalIndices<'a> {
        let of_places = self.of_places.list(domain, batch.places.clone());
        match batch.chosen {
            Some(chosen) => self.of_chosen.select(of_places, chosen),
            None => of_places,
        }
    }
}

/// A bit for each position of a batch that has an entry.
pub(super) struct Survivors {
    words: [u64; BATCH / 64],
    len: usize,
    pub(super) count: usize,
}

impl Survivors {
    pub(super) fn of(present: &[Flag]) -> Self {
        let mut words = [0; BATCH / 64];
        flags_to_words(bytemuck::cast_slice(present), &mut words);
        Self { words, len: present.len(), count: words.iter().map(|word| word.count_ones() as usize).sum() }
    }

    /// Copies their items to `out`, from `items` which has one for each position.
    pub(super) fn pack<'a>(&self, cpu: Cpu, items: &[u8], out: &'a mut Scratch) -> &'a [u8] {
        let size = items.len() / self.len;
        let out = out.take(self.count * size);
        copy_live(cpu, &self.words[..self.len.div_ceil(64)], size, items, out);
        out
    }

    /// The number of each among the batch's positions. If they are few, this and a gather cost less than packing.
    pub(super) fn list<'a>(&self, out: &'a mut Scratch) -> &'a [u32] {
        let numbers = typed_mut::<u32>(out.take(self.count * size_of::<u32>()));
        let mut filled = 0;
        for (first, &word) in (0..).step_by(64).zip(&self.words) {
            let count = word.count_ones() as usize;
            let mut bits = word;
            for number in &mut numbers[filled..filled + count] {
                *number = first + bits.trailing_zeros();
                bits &= bits - 1;
            }
            filled += count;
        }
        numbers
    }
}

/// Copies some of `len` items to `out`.
pub(super) fn gather<'a>(items: &[u8], len: usize, numbers: &[u32], out: &'a mut Scratch) -> &'a [u8] {
    let size = items.len() / len;
    let out = out.take(numbers.len() * size);
    host::gather(size, items, numbers.iter().map(|&number| number as usize), out);
    out
}
