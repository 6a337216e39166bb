//! Marks the entries of a square pattern that lead to a vector which is later in the order of (length, number).

use super::compact::LiveEntries;
use crate::host::simd::{Cpu, GATHERED, Kernel, Lanes, STREAM_AHEAD, prefetch_for_later};
use crate::storage::Pattern;
use crate::{Result, host};

pub(super) fn mark_towards_longer(cpu: Cpu, pattern: &Pattern) -> Result<LiveEntries> {
    let view = pattern.host()?;
    let lengths = &host::tabulate(view.vectors(), |vector| view.range(vector).len() as u32)?;
    let live = LiveEntries::mark_with(pattern.nnz(), Vec::new, |sources, start, flags| {
        view.list_vectors(start..start + flags.len(), sources);
        cpu.run(MarkPiece { lengths, sources, targets: &view.indices[start..][..flags.len()], flags });
    })?;
    Ok(live)
}

/// Sets a flag for each of some entries.
struct MarkPiece<'a> {
    lengths: &'a [u32],
    sources: &'a [u32],
    targets: &'a [u32],
    flags: &'a mut [bool],
}

/// True if the first pair of a length and a number is the lesser.
#[inline(always)]
fn precedes(source_length: u32, source: u32, target_length: u32, target: u32) -> bool {
    source_length < target_length + u32::from(source < target)
}

impl Kernel for MarkPiece<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) {
        let lengths = self.lengths;
        let (source_blocks, last_sources) = self.sources.as_chunks::<GATHERED>();
        let (target_blocks, last_targets) = self.targets.as_chunks::<GATHERED>();
        let (flag_blocks, last_flags) = self.flags.as_chunks_mut::<GATHERED>();
        for ((flags, sources), targets) in flag_blocks.iter_mut().zip(source_blocks).zip(target_blocks) {
            prefetch_for_later(targets, STREAM_AHEAD);
            let source_lengths = lanes.gather(lengths, sources);
            let target_lengths = lanes.gather(lengths, targets);
            let mut block = [false; GATHERED];
            for k in 0..GATHERED {
                block[k] = precedes(source_lengths[k], sources[k], target_lengths[k], targets[k]);
            }
            *flags = block;
        }
        for ((flag, &source), &target) in last_flags.iter_mut().zip(last_sources).zip(last_targets) {
            *flag = precedes(lengths[source as usize], source, lengths[target as usize], target);
        }
    }
}
