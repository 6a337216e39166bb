//! Runs a recorded sequence of operations again and again, with new inputs.

use std::fmt::{self, Debug};
use std::ops::Range;

use super::recording::Port;
use super::{Dense, Output, Recording, dot};
use crate::algebra::Element;
use crate::error::ensure;
use crate::host::{self, Items};
use crate::kernel::Timed;
use crate::kernel::{Recorded, Sequence, StagedCopy, View};
use crate::storage::Array;
use crate::{Backend, Engine, Error, Result, burble};

/// A recorded sequence of steps. On the GPU, a run is one launch of a CUDA graph, its copies included.
pub struct Pipeline<'a> {
    runner: Runner,
    recording: Recording,
    /// An array for each of the program's slots.
    arrays: Vec<Array>,
    engine: &'a Engine,
}

/// How a pipeline runs, with the staging buffer that holds its inputs and outputs between runs.
enum Runner {
    /// The CPU takes the steps one by one.
    Stepwise {
        staging: Items,
    },
    Recorded(Box<dyn Recorded>),
}

impl Runner {
    fn staging(&self) -> &[u8] {
        match self {
            Self::Stepwise { staging } => staging.bytes(),
            Self::Recorded(recorded) => recorded.staging(),
        }
    }

    fn staging_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Stepwise { staging } => staging.bytes_mut(),
            Self::Recorded(recorded) => recorded.staging_mut(),
        }
    }
}

fn copies(ports: &[Port]) -> Vec<StagedCopy> {
    ports.iter().map(|port| StagedCopy { slot: port.slot, bytes: port.bytes.clone() }).collect()
}

impl<'a> Pipeline<'a> {
    pub(super) fn new(recording: Recording, engine: &'a Engine) -> Result<Self> {
        let (arrays, runner) = engine.with_program(&recording.program, &mut |kernels| {
            let mut arrays = Vec::new();
            recording.program.allocate(kernels, &mut arrays)?;
            let sequence = Sequence {
                inputs: copies(&recording.inputs),
                steps: &recording.program.steps,
                outputs: copies(&recording.outputs),
                arrays: &arrays,
                staging_bytes: recording.staging_bytes,
            };
            let runner = match kernels.record(&sequence)? {
                Some(recorded) => Runner::Recorded(recorded),
                None => Runner::Stepwise { staging: Items::zeroed(1, recording.staging_bytes)? },
            };
            Ok((arrays, runner))
        })?;
        Ok(Self { runner, recording, arrays, engine })
    }

    /// Gives an input the values that later runs copy in, with the last axis fastest.
    pub fn set<T: Element>(&mut self, input: &Dense<T>, values: &[T]) -> Result<()> {
        let bytes = self.staged_bytes(&self.recording.inputs, &input.view)?;
        let items = input.view.layout.len();
        ensure!(
            values.len() == items,
            Dimension,
            "the input is {:?}, which has {items} items, and there are {} values",
            input.shape(),
            values.len()
        );
        self.runner.staging_mut()[bytes].copy_from_slice(bytemuck::cast_slice(values));
        Ok(())
    }

    /// Copies the inputs in, runs every step, and copies the outputs out.
    pub fn run(&mut self) -> Result<()> {
        let _operation = burble::operation("pipeline");
        let Self { runner, recording, arrays, engine } = self;
        let staging = match runner {
            Runner::Stepwise { staging } => staging.bytes_mut(),
            Runner::Recorded(recorded) => {
                let _timer = burble::Timer::new("replay", burble::Activity::Gpu);
                return recorded.run();
            }
        };
        for port in &recording.inputs {
            arrays[port.slot].bytes_mut()?.copy_from_slice(&staging[port.bytes.clone()]);
        }
        engine.on_threads(|| recording.program.run(Timed(&engine.cpu).if_wanted(), arrays))?;
        for port in &recording.outputs {
            staging[port.bytes.clone()].copy_from_slice(arrays[port.slot].bytes()?);
        }
        Ok(())
    }

    /// An output of the latest run, with the last axis fastest.
    pub fn get<T: Element>(&self, output: &Output<T>) -> Result<&[T]> {
        let bytes = self.staged_bytes(&self.recording.outputs, &output.view)?;
        Ok(T::slice_from_pod(host::typed(&self.runner.staging()[bytes])))
    }

    /// Where it runs.
    pub fn backend(&self) -> Backend {
        match self.runner {
            Runner::Stepwise { .. } => Backend::Cpu,
            Runner::Recorded(_) => Backend::Gpu,
        }
    }

    /// The copies and steps in Graphviz's DOT, with an arrow to each from those whose results it reads.
    pub fn to_dot(&self) -> String {
        dot::draw(&self.recording)
    }

    /// The range of the staging buffer for the one of `ports` that `view` is.
    fn staged_bytes(&self, ports: &[Port], view: &View) -> Result<Range<usize>> {
        let slot = self.recording.program.slot_of(view)?;
        match ports.iter().find(|port| Some(port.slot) == slot && port.view.layout == view.layout) {
            Some(port) => Ok(port.bytes.clone()),
            None => Err(Error::Invalid("this array is not one that `input` gave".into())),
        }
    }
}

impl Debug for Pipeline<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pipeline({} steps on the {})", self.recording.program.steps.len(), self.backend())
    }
}
