//! Reads an operand of a chain at the positions of a batch.

use std::ops::Range;

use super::batch::{Batch, BatchIndices, Outcome};
use crate::Result;
use crate::cpu::ewise::probe::{HostStructure, Prober};
use crate::cpu::values::{Places, Reader};
use crate::host::simd::Cpu;
use crate::host::{Flag, Scratch, typed_mut};
use crate::kernel::Lookup;
use crate::storage::Core;

/// A search for one entry costs as much as intersecting the vectors of this many.
const ENTRIES_PER_SEARCH: usize = 8;

pub(super) struct OperandReader<'a> {
    domain: HostStructure<'a>,
    structure: HostStructure<'a>,
    pub(super) lookup: Lookup,
    is_iso: bool,
    prober: Prober<'a>,
    reader: Reader<'a>,
    indices: BatchIndices,
    present: Scratch,
    /// The place of each position's value, or the first place if it has none.
    places: Vec<usize>,
}

impl<'a> OperandReader<'a> {
    pub(super) fn new(cpu: Cpu, domain: HostStructure<'a>, core: &'a Core, lookup: Lookup) -> Result<Self> {
        let structure = HostStructure::of(core)?;
        Ok(Self {
            domain,
            structure,
            lookup,
            is_iso: core.values.iso().is_some(),
            prober: Prober::new(cpu, domain, structure, lookup),
            reader: Reader::new(core.values.host()?),
            indices: BatchIndices::default(),
            present: Scratch::default(),
            places: Vec::new(),
        })
    }

    pub(super) fn read(&mut self, batch: &Batch<'_>) -> Outcome<'_> {
        let len = batch.len();
        let first = batch.places.start;
        let is_scalar = self.is_iso && self.lookup != Lookup::Search && self.structure.present.is_none();
        if is_scalar || (self.lookup == Lookup::Same && batch.chosen.is_none()) {
            let present = self.structure.present.map(|flags| &flags[batch.places.clone()]);
            return Outcome { present, values: self.reader.read(Places::From(first), len) };
        }

        self.places.clear();
        match self.lookup {
            Lookup::Same => self.places.extend(batch.numbers().iter().map(|&number| first + number as usize)),
            Lookup::Strided { per_vector, per_index } => {
                let at = self.indices.list(self.domain, batch);
                let place = |(&vector, &index): (&u32, &u32)| vector as usize * per_vector + index as usize * per_index;
                self.places.extend(at.vectors.iter().zip(at.indices).map(place));
            }
            Lookup::Search => self.search(batch),
        }
        let present = typed_mut::<Flag>(self.present.take(len));
        if let Some(flags) = self.structure.present {
            for (flag, &place) in present.iter_mut().zip(&self.places) {
                *flag = flags[place];
            }
        }
        let may_lack_entries = self.lookup == Lookup::Search || self.structure.present.is_some();
        let places = if self.is_iso { Places::From(0) } else { Places::Listed(&self.places) };
        let values = self.reader.read(places, len);
        Outcome { present: may_lack_entries.then_some(present), values }
    }

    /// For an operand that is searched: the numbers of those of some places at which it has an entry, and their values.
    pub(super) fn read_matches(&mut self, places: Range<usize>) -> (&[u32], &[u8]) {
        let partners = self.prober.find(places);
        (&partners.in_batch, self.reader.read(Places::Listed(&partners.in_probed), partners.in_batch.len()))
    }

    /// Sets `present`, and `places` unless the operand is iso.
    fn search(&mut self, batch: &Batch<'_>) {
        let present = typed_mut::<Flag>(self.present.take(batch.places.len()));
        if let Some(pattern) = self.structure.pattern
            && batch.len() * ENTRIES_PER_SEARCH < batch.places.len()
        {
            let at = self.indices.list(self.domain, batch);
            for (flag, (&vector, &index)) in present.iter_mut().zip(at.vectors.iter().zip(at.indices)) {
                let place = pattern.find(vector as usize, index);
                *flag = place.is_some().into();
                self.places.push(place.unwrap_or(0));
            }
            return;
        }

        let partners = self.prober.find(batch.places.clone());
        present.fill(false.into());
        for &number in &partners.in_batch {
            present[number as usize] = Flag::SET;
        }
        move_to_front(present, batch);
        if self.is_iso {
            return;
        }
        self.places.resize(present.len(), 0);
        for (&number, &place) in partners.in_batch.iter().zip(&partners.in_probed) {
            self.places[number as usize] = place;
        }
        move_to_front(&mut self.places, batch);
    }
}

/// Turns an item for each place of a batch into one for each of its positions.
fn move_to_front<Item: Copy>(items: &mut [Item], batch: &Batch<'_>) {
    for (position, &number) in batch.chosen.unwrap_or_default().iter().enumerate() {
        items[position] = items[number as usize];
    }
}
