//! A sequence of operations on arrays of fixed shapes, recorded once and then run again and again.

use std::fmt::{self, Debug, Write};
use std::marker::PhantomData;
use std::ops::Range;

use super::op::Checked;
use super::{Dense, Op};
use crate::algebra::Element;
use crate::device::{Replay, Transfer};
use crate::error::ensure;
use crate::exec::Program;
use crate::host::{self, Items};
use crate::kernel::View;
use crate::storage::Array;
use crate::{Backend, Engine, Error, Result};

/// A [`Pipeline`] as it is put together. The arrays that it hands out stand for the pipeline's own: they can be viewed
/// and operated on, but not read.
///
/// ```
/// use maskmul::Engine;
/// use maskmul::algebra::{Plus, Sqrt, Times};
/// use maskmul::dense::Recording;
///
/// let (engine, mut recording) = (Engine::new()?, Recording::default());
/// let x = recording.input::<f32>(&[2])?;
/// let squares = recording.step(x.zip(&x, Times))?;
/// let sum = recording.step(squares.reduce(Plus))?;
/// let length = recording.step(sum.map(Sqrt))?;
/// let length = recording.output(&length)?;
///
/// let mut pipeline = recording.finish(&engine)?;
/// for (values, want) in [([3.0, 4.0], 5.0), ([5.0, 12.0], 13.0)] {
///     pipeline.set(&x, &values)?;
///     pipeline.run()?;
///     assert_eq!(pipeline.get(&length)?, [want]);
/// }
/// # Ok::<(), maskmul::Error>(())
/// ```
#[derive(Default)]
pub struct Recording {
    program: Program,
    inputs: Vec<Port>,
    outputs: Vec<Port>,
    /// The bytes that all of them take on the host.
    staged: usize,
}

/// A whole array of the program, and its place on the host.
struct Port {
    view: View,
    slot: usize,
    bytes: Range<usize>,
}

/// Names a result that a [`Pipeline`] copies out.
pub struct Output<T>(View, PhantomData<fn() -> T>);

impl Recording {
    fn port(&mut self, view: &View, slot: usize) -> Port {
        let start = self.staged.next_multiple_of(32);
        self.staged = start + view.frame.len() * view.ty().size();
        Port { view: view.clone(), slot, bytes: start..self.staged }
    }

    /// An array that each run copies in. It is zero until it is [set](Pipeline::set). With no axes, it can be a scale.
    pub fn input<T: Element>(&mut self, shape: &[usize]) -> Result<Dense<T>> {
        let view = self.program.slot(T::TYPE, shape)?;
        let port = self.port(&view, self.program.slots.len() - 1);
        self.inputs.push(port);
        Ok(Dense::wrap(view))
    }

    /// Adds a step whose result is a new array. Ordinary arrays among its operands are constants.
    pub fn step<T>(&mut self, op: Op<T>) -> Result<Dense<T>> {
        let Checked { formula, shape, ty } = op.fresh()?;
        self.program.computed(&formula, ty, &shape).map(Dense::wrap)
    }

    /// Adds a step that writes to an input or a result, or to a view of one.
    pub fn assign<T>(&mut self, target: &Dense<T>, op: Op<T>) -> Result<()> {
        self.program.write(&op.fitting(&target.view)?, &target.view)
    }

    /// Has each run copy out an array, as it is after the last step.
    pub fn output<T>(&mut self, array: &Dense<T>) -> Result<Output<T>> {
        let (view, program) = (&array.view, &self.program);
        let slot =
            program.index(view)?.filter(|&slot| view.frame.is_packed() && view.frame.len() == program.slots[slot].1);
        let slot = slot.ok_or_else(|| {
            Error::Invalid("only a whole input or result can be an output; add a step that copies this array".into())
        })?;
        let port = self.port(view, slot);
        self.outputs.push(port);
        Ok(Output(view.clone(), PhantomData))
    }

    /// Allocates the arrays; and on the GPU, loads the kernels and records a CUDA graph.
    pub fn finish(self, engine: &Engine) -> Result<Pipeline<'_>> {
        let (arrays, place) = engine.with_program(&self.program, &mut |kernels, backend| {
            let mut arrays = Vec::new();
            self.program.allocate(kernels, &mut arrays)?;
            if backend == Backend::Cpu {
                return Ok((arrays, Place::Cpu(Items::zeroed(1, self.staged)?)));
            }
            let device = engine.device()?;
            let [inputs, outputs] = [&self.inputs, &self.outputs].map(|ports| {
                let ports = ports.iter().filter(|port| !port.bytes.is_empty());
                ports
                    .map(|port| Ok((arrays[port.slot].device(device)?, port.bytes.clone())))
                    .collect::<Result<Vec<Transfer>>>()
            });
            let replay =
                device.record(self.staged, [&inputs?, &outputs?], &|queue| self.program.queue(queue, &arrays))?;
            Ok((arrays, Place::Gpu(replay)))
        })?;
        Ok(Pipeline { place, recording: self, arrays, engine })
    }
}

enum Place {
    /// With the inputs and outputs.
    Cpu(Items),
    Gpu(Replay),
}

/// A recorded sequence of steps. On the GPU, a run is one launch of a CUDA graph, its copies included.
pub struct Pipeline<'a> {
    place: Place,
    recording: Recording,
    arrays: Vec<Array>,
    engine: &'a Engine,
}

impl Pipeline<'_> {
    fn find(&self, ports: &[Port], view: &View) -> Result<Range<usize>> {
        let slot = self.recording.program.index(view)?;
        let port = ports.iter().find(|port| Some(port.slot) == slot && port.view.frame == view.frame);
        port.map(|port| port.bytes.clone())
            .ok_or_else(|| Error::Invalid("this array is not one that `input` gave".into()))
    }

    /// Gives an input the values that later runs copy in, with the last axis fastest.
    pub fn set<T: Element>(&mut self, input: &Dense<T>, values: &[T]) -> Result<()> {
        let (bytes, count) = (self.find(&self.recording.inputs, &input.view)?, input.view.frame.len());
        ensure!(
            values.len() == count,
            "the input is {:?}, which has {count} items, and there are {} values",
            input.shape(),
            values.len()
        );
        let stage = match &mut self.place {
            Place::Cpu(stage) => stage.bytes_mut(),
            Place::Gpu(replay) => replay.stage_mut(),
        };
        stage[bytes].copy_from_slice(bytemuck::cast_slice(values));
        Ok(())
    }

    /// Copies the inputs in, runs every step, and copies the outputs out.
    pub fn run(&mut self) -> Result<()> {
        let (Recording { program, inputs, outputs, .. }, arrays, engine) =
            (&self.recording, &mut self.arrays, self.engine);
        let stage = match &mut self.place {
            Place::Cpu(stage) => stage.bytes_mut(),
            Place::Gpu(replay) => return replay.run(),
        };
        for port in inputs {
            arrays[port.slot].bytes_mut()?.copy_from_slice(&stage[port.bytes.clone()]);
        }
        engine.on_threads(|| program.run(&engine.cpu, arrays))?;
        outputs.iter().try_for_each(|port| {
            arrays[port.slot].bytes().map(|bytes| stage[port.bytes.clone()].copy_from_slice(bytes))
        })
    }

    /// An output of the latest run, with the last axis fastest.
    pub fn get<T: Element>(&self, output: &Output<T>) -> Result<&[T]> {
        let stage = match &self.place {
            Place::Cpu(stage) => stage.bytes(),
            Place::Gpu(replay) => replay.stage(),
        };
        self.find(&self.recording.outputs, &output.0).map(|bytes| host::typed(&stage[bytes]))
    }

    /// Where it runs.
    pub fn backend(&self) -> Backend {
        if matches!(self.place, Place::Gpu(_)) { Backend::Gpu } else { Backend::Cpu }
    }

    /// The copies and steps in Graphviz's DOT, with an arrow to each from those whose results it reads.
    pub fn to_dot(&self) -> String {
        let Recording { program, inputs, outputs, .. } = &self.recording;
        let copy = |way: &str, port: &Port| format!("copy {way} {} {:?}", port.view.ty(), port.view.frame.shape);
        let slots = |views: Vec<&View>| views.into_iter().filter_map(|view| program.index(view).ok()?).collect();
        let nodes = (inputs.iter().map(|port| (copy("in", port), Vec::new(), Some(port.slot))))
            .chain(program.steps.iter().map(|step| (step.name(), slots(step.operands()), Some(step.slot()))))
            .chain(outputs.iter().map(|port| (copy("out", port), vec![port.slot], None)));
        let (mut text, mut writers) = (String::from("digraph pipeline {\n"), vec![None; program.slots.len()]);
        for (node, (label, read, written)) in nodes.enumerate() {
            let _ = writeln!(text, "  n{node} [shape=box, label={label:?}];");
            let sources: std::collections::BTreeSet<usize> =
                read.into_iter().chain(written).filter_map(|slot| writers[slot]).collect();
            sources.into_iter().for_each(|source| _ = writeln!(text, "  n{source} -> n{node};"));
            written.into_iter().for_each(|slot| writers[slot] = Some(node));
        }
        text + "}\n"
    }
}

impl Debug for Pipeline<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pipeline({} steps on the {})", self.recording.program.steps.len(), self.backend())
    }
}
