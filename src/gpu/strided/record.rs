//! Records a sequence of jobs, with its copies in and out, as one CUDA graph.

use super::run_strided;
use crate::Result;
use crate::device::{Device, Replay, Transfer};
use crate::kernel::{Recorded, Sequence, StagedCopy};
use crate::storage::Array;

pub(in crate::gpu) fn record(device: &Device, sequence: &Sequence<'_>) -> Result<Replay> {
    let arrays = sequence.arrays;
    let inputs = transfers(device, &sequence.inputs, arrays)?;
    let outputs = transfers(device, &sequence.outputs, arrays)?;
    device.record(sequence.staging_bytes, &inputs, &outputs, &|queue| {
        for step in sequence.steps {
            run_strided(queue, &step.job, arrays, &arrays[step.target_slot], &step.target_layout)?;
        }
        Ok(())
    })
}

fn transfers<'a>(device: &'a Device, copies: &[StagedCopy], arrays: &'a [Array]) -> Result<Vec<Transfer<'a>>> {
    let mut transfers = Vec::new();
    for copy in copies.iter().filter(|copy| !copy.bytes.is_empty()) {
        transfers.push(Transfer { array: arrays[copy.slot].on_device(device)?, staged: copy.bytes.clone() });
    }
    Ok(transfers)
}

impl Recorded for Replay {
    fn staging(&self) -> &[u8] {
        self.stage()
    }

    fn staging_mut(&mut self) -> &mut [u8] {
        self.stage_mut()
    }

    fn run(&mut self) -> Result<()> {
        Self::run(self)
    }
}
