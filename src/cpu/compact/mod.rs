//! Removes zombies: the entries of a pattern that turned out not to belong to the result.
//!
//! A kernel first marks the entries that live, one bit each. The rank of a bit among the set ones is then its entry's
//! position in the result, so every piece is copied in parallel. The cost is one pass over the entries.

mod marks;
mod pack;

use std::ops::Range;

use self::marks::Marks;
use self::pack::PackItems;
pub(super) use self::pack::{copy_live, flags_to_words};
use crate::algebra::Type;
use crate::host::simd::{Cpu, MAX_LANES};
use crate::host::{self, GRAIN};
use crate::kernel::Wanted;
use crate::storage::{Array, Pattern, Values};
use crate::{Result, burble};

const WORDS_PER_PIECE: usize = GRAIN / 64;

/// Which entries of a pattern are not zombies.
pub(super) struct LiveEntries {
    /// A bit for each entry, and a word to spare so that the end of the pattern has a rank too.
    words: Vec<u64>,
    /// The number of set bits before each word, and then their total.
    ranks: Vec<usize>,
    /// The number of entries, zombies included.
    nnz: usize,
}

impl LiveEntries {
    /// `mark(start, flags)` sets the flags of the live entries from position `start` on. They are all false before.
    pub(super) fn mark(nnz: usize, mark: &(dyn Fn(usize, &mut [bool]) + Sync)) -> Result<Self> {
        Self::mark_with(nnz, || (), |(), start, flags| mark(start, flags))
    }

    pub(super) fn from_flags(is_live: &[bool]) -> Result<Self> {
        Self::mark(is_live.len(), &|start, flags| flags.copy_from_slice(&is_live[start..][..flags.len()]))
    }

    /// As [`Self::mark`], with a workspace for each thread.
    pub(super) fn mark_with<Workspace: Send>(
        nnz: usize,
        workspace: impl Fn() -> Workspace + Sync,
        mark: impl Fn(&mut Workspace, usize, &mut [bool]) + Sync,
    ) -> Result<Self> {
        let (live, _) = Self::mark_by(nnz, |marks| {
            Ok(host::map_each_with(0..marks.pieces(), workspace, |workspace, piece| {
                marks.mark(piece, |start, flags| mark(workspace, start, flags));
            }))
        })?;
        Ok(live)
    }

    /// As [`Self::mark`], for a caller that has its own way to share out the pieces. `run` must mark each once.
    pub(super) fn mark_by<Out>(nnz: usize, run: impl FnOnce(&Marks<'_>) -> Result<Out>) -> Result<(Self, Out)> {
        let mut words = host::zeroed::<u64>(nnz / 64 + 1)?;
        let marks = Marks::new(&mut words, nnz);
        let out = run(&marks)?;
        let before_pieces = marks.counts_before_pieces();
        let ranks = ranks_of_words(&words, &before_pieces)?;
        let live = Self { words, ranks, nnz };
        burble::say!("kept", live.count(), "{} of {nnz} entries are kept", live.count());
        Ok((live, out))
    }

    pub(super) fn count(&self) -> usize {
        self.ranks[self.words.len()]
    }

    fn has_zombies(&self) -> bool {
        self.count() < self.nnz
    }

    /// The number of live entries before `position`.
    #[inline]
    pub(super) fn rank(&self, position: usize) -> usize {
        let word = position / 64;
        let earlier_bits = self.words[word] & !(u64::MAX << (position % 64));
        self.ranks[word] + earlier_bits.count_ones() as usize
    }

    /// Calls `action` with the position of each live entry in `range`, in order.
    pub(super) fn for_each_in(&self, range: Range<usize>, mut action: impl FnMut(usize)) {
        for word in range.start / 64..range.end.div_ceil(64) {
            let first = 64 * word;
            let bits_before = |end: usize| !u64::MAX.unbounded_shl(end.saturating_sub(first).min(64) as u32);
            let bits = self.words[word] & bits_before(range.end) & !bits_before(range.start);
            for bit in host::set_bits(bits) {
                action(first + bit);
            }
        }
    }

    /// The number of live entries before each piece that was marked, and then their total.
    pub(super) fn piece_bounds(&self) -> Vec<usize> {
        let starts = self.ranks[..self.words.len()].iter().step_by(WORDS_PER_PIECE);
        starts.copied().chain([self.count()]).collect()
    }

    /// The pattern without its zombies. If it has none, its arrays are shared.
    pub(super) fn compact_pattern(&self, cpu: Cpu, pattern: &Pattern, wanted: Wanted) -> Result<Pattern> {
        if !self.has_zombies() {
            return Ok(pattern.clone());
        }
        let view = pattern.host()?;
        let indices = match wanted {
            Wanted::Everything => self.compact_array(cpu, &pattern.indices)?,
            Wanted::ValuesByVector => host::zeroed::<u32>(self.count())?.into(),
        };
        Pattern::tabulate(view.vectors(), |vector| self.rank(view.offset(vector)), indices)
    }

    /// The values of the live entries.
    pub(super) fn compact_values(&self, cpu: Cpu, values: &Values) -> Result<Values> {
        if !self.has_zombies() {
            return Ok(values.clone());
        }
        values.map(|array| self.compact_array(cpu, array))
    }

    /// The values of type `ty` that `to_values` makes from the counts of the live entries. The counts are packed a
    /// batch at a time, so they are never stored whole a second time.
    pub(super) fn compact_counts(
        &self,
        cpu: Cpu,
        counts: &[u32],
        ty: Type,
        to_values: &(dyn Fn(&[u32], &mut [u8]) + Sync),
    ) -> Result<Array> {
        const WORDS_PER_BATCH: usize = 16;
        self.assemble(ty, |words, start, out| {
            let mut packed = [0; 64 * WORDS_PER_BATCH + MAX_LANES];
            let mut filled = 0;
            for (words, items) in words.chunks(WORDS_PER_BATCH).zip(counts[start..].chunks(64 * WORDS_PER_BATCH)) {
                let live = cpu.run(PackItems { words, items, out: &mut packed, is_double: false });
                let bytes = live * ty.size();
                to_values(&packed[..live], &mut out[filled..filled + bytes]);
                filled += bytes;
            }
        })
    }

    fn compact_array(&self, cpu: Cpu, array: &Array) -> Result<Array> {
        let items = array.bytes()?;
        let size = array.ty().size();
        self.assemble(array.ty(), |words, start, out| copy_live(cpu, words, size, &items[start * size..], out))
    }

    /// Builds an array with an item for each live entry. `write(words, start, out)` gets a piece's bits, the position
    /// of its first entry and its part of the array.
    fn assemble(&self, ty: Type, write: impl Fn(&[u64], usize, &mut [u8]) + Sync) -> Result<Array> {
        Array::assemble(ty, &self.piece_bounds(), &|piece, out| {
            let words = &self.words[piece * WORDS_PER_PIECE..];
            write(&words[..words.len().min(WORDS_PER_PIECE)], piece * GRAIN, out);
        })
    }
}

/// The number of set bits before each word, and then their total, given that number for each piece.
fn ranks_of_words(words: &[u64], before_pieces: &[usize]) -> Result<Vec<usize>> {
    let bounds: Vec<usize> = (0..words.len()).step_by(WORDS_PER_PIECE).chain([words.len() + 1]).collect();
    host::assemble(&bounds, &|piece, ranks: &mut [usize]| {
        let mut rank = before_pieces[piece];
        // The last piece has one more rank than it has words.
        for (place, word) in ranks.iter_mut().zip(words[bounds[piece]..].iter().chain([&0])) {
            *place = rank;
            rank += word.count_ones() as usize;
        }
    })
}
