//! Peeling, by resident kernels that run many rounds in one launch. This file has what edges and vertices share.

mod edges;
mod vertices;

use bytemuck::{Pod, Zeroable};

use super::common::step_words;
use crate::device::{Buffer, Device, Launch, PtrMut, Scratch, Untyped, parameters};
use crate::kernel::PeelLimits;
use crate::{Result, burble};

pub(super) use edges::{needs as needs_for_edges, peel_edges};
pub(super) use vertices::{core_numbers, source as vertices_source};

parameters! {
    /// `Progress` in `peel/rounds.cuh`.
    #[derive(Pod, Zeroable)]
    struct Progress { is_done: u64, rounds: u64, level: u64, gone_below: u64, removed: u64, listed: u64, turn: u64 }

    /// `Peeling` in `peel/rounds.cuh`.
    struct Peeling<'a> {
        first_level: u64,
        end_level: u64,
        max_round: u64,
        max_removed: u64,
        words: PtrMut<'a, Untyped>,
        progress: PtrMut<'a, Progress>,
    }
}

/// The memory in which a peeling keeps its place from one launch to the next.
struct Rounds<'a> {
    device: &'a Device,
    words: Buffer,
    progress: Scratch<Progress>,
}

impl<'a> Rounds<'a> {
    fn new(device: &'a Device) -> Result<Self> {
        Ok(Self { device, words: step_words(device)?, progress: device.zeroed_scratch(1)? })
    }

    fn param(&self, limits: &PeelLimits) -> Peeling<'_> {
        Peeling {
            first_level: limits.levels.start.into(),
            end_level: limits.levels.end.into(),
            max_round: limits.max_round,
            max_removed: limits.max_removed,
            words: self.words.ptr_mut(),
            progress: self.progress.ptr_mut(),
        }
    }

    /// Launches a kernel that calls `peel`, again and again until that is done.
    fn run<'launch>(&self, launch: impl Fn() -> Launch<'launch>) -> Result<Progress> {
        loop {
            self.device.run(launch().resident())?;
            let progress = self.progress.read_first(self.device)?;
            if progress.is_done != 0 {
                burble::say!(
                    "removed",
                    progress.removed,
                    "{} were removed in {} rounds",
                    progress.removed,
                    progress.rounds
                );
                return Ok(progress);
            }
        }
    }
}
