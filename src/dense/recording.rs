//! Records a pipeline: its inputs, its steps and its outputs.

use std::marker::PhantomData;
use std::ops::Range;

use super::{Dense, Op, Pipeline};
use crate::algebra::Element;
use crate::exec::Program;
use crate::kernel::View;
use crate::{Engine, Error, Result};

/// Each input and output begins at a multiple of this in the staging buffer, which suits every element type.
const PORT_ALIGNMENT: usize = 32;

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
    pub(super) program: Program,
    pub(super) inputs: Vec<Port>,
    pub(super) outputs: Vec<Port>,
    /// The size of the staging buffer, which holds every input and output on the host.
    pub(super) staging_bytes: usize,
}

/// An input or an output: a whole array of the program, and its range of the staging buffer.
pub(super) struct Port {
    pub(super) view: View,
    pub(super) slot: usize,
    pub(super) bytes: Range<usize>,
}

/// Names a result that a [`Pipeline`] copies out.
pub struct Output<T> {
    pub(super) view: View,
    element: PhantomData<fn() -> T>,
}

impl Recording {
    /// An array that each run copies in. It is zero until it is [set](Pipeline::set). With no axes, it can be a scale.
    pub fn input<T: Element>(&mut self, shape: &[usize]) -> Result<Dense<T>> {
        let view = self.program.new_slot(T::TYPE, shape)?;
        let port = self.new_port(&view, self.program.slots.len() - 1);
        self.inputs.push(port);
        Ok(Dense::wrap(view))
    }

    /// Adds a step whose result is a new array. Ordinary arrays among its operands are constants.
    pub fn step<T>(&mut self, op: Op<T>) -> Result<Dense<T>> {
        op.compute_in(&mut self.program).map(Dense::wrap)
    }

    /// Adds a step that writes to an input or a result, or to a view of one.
    pub fn assign<T>(&mut self, target: &Dense<T>, op: Op<T>) -> Result<()> {
        op.write_in(&mut self.program, &target.view)
    }

    /// Has each run copy out an array, as it is after the last step.
    pub fn output<T>(&mut self, array: &Dense<T>) -> Result<Output<T>> {
        let view = &array.view;
        match self.program.slot_of(view)? {
            Some(slot) if view.layout.is_packed() && view.layout.len() == self.program.slots[slot].len => {
                let port = self.new_port(view, slot);
                self.outputs.push(port);
                Ok(Output { view: view.clone(), element: PhantomData })
            }
            _ => Err(Error::Invalid(
                "only a whole input or result can be an output; add a step that copies this array".into(),
            )),
        }
    }

    /// Allocates the arrays; and on the GPU, loads the kernels and records a CUDA graph.
    pub fn finish(self, engine: &Engine) -> Result<Pipeline<'_>> {
        Pipeline::new(self, engine)
    }

    fn new_port(&mut self, view: &View, slot: usize) -> Port {
        let start = self.staging_bytes.next_multiple_of(PORT_ALIGNMENT);
        self.staging_bytes = start + view.layout.len() * view.ty().size();
        Port { view: view.clone(), slot, bytes: start..self.staging_bytes }
    }
}
