//! Learns which GPU kernels some work will need, by rehearsing it on miniatures of its operands.

use std::collections::HashMap;

use crate::algebra::Type;
use crate::device::{Compiler, Forecast, KernelCache};
use crate::error::ensure;
use crate::expr::{Node, Operation, Source, Step};
use crate::matrix::{Mask, Tensor};
use crate::storage::{Miniatures, Stored};
use crate::{Backend, Engine, Result};

/// A deeper expression is not rehearsed.
const MAX_DEPTH: usize = 64;
/// Nor is one whose miniature has a dense operand of more places, since its products would be slow.
const MAX_DENSE_PLACES: usize = 1 << 18;

impl Engine {
    /// Lets the GPU kernels of several operations be compiled side by side, and not one after another.
    ///
    /// `rehearsal` should do those operations on [miniatures](Tensor::miniature) of their operands, with the engine
    /// that it is given, which computes on the CPU and notes what a GPU would need. It is called only if a kernel is
    /// missing from the cache while the returned value lives, and its result is not used. A single expression and the
    /// methods of a [`Graph`](crate::graph::Graph) need no such call.
    ///
    /// ```
    /// use maskmul::algebra::{Gt, IntoOperator, Plus, Times};
    /// use maskmul::{Engine, Matrix, Result};
    ///
    /// fn strong_paths(a: &Matrix<f32>, engine: &Engine) -> Result<f32> {
    ///     let strong = a.select(Gt.right(0.5)).eval(engine)?;
    ///     strong.mxm(&strong, (Plus, Times)).reduce(Plus, engine)
    /// }
    ///
    /// let engine = Engine::new()?;
    /// let a = Matrix::from_triples((3, 3), [(0, 1, 2.0), (1, 2, 3.0), (2, 0, 0.1)])?;
    /// let operand = a.clone();
    /// let _forecast = engine.foresee(move |engine| strong_paths(&operand.miniature()?, engine));
    /// assert_eq!(strong_paths(&a, &engine)?, 6.0);
    /// # Ok::<(), maskmul::Error>(())
    /// ```
    pub fn foresee<Out: Send>(
        &self,
        rehearsal: impl FnOnce(&Self) -> Result<Out> + Send + 'static,
    ) -> Option<Forecast<'_>> {
        if self.backend() == Backend::Cpu || self.rehearsal.is_some() {
            return None;
        }
        // A rehearsal that fails has still noted what came before, and the real work reports its own errors.
        let predict =
            move |capability| Self::rehearse(capability, rehearsal).map(|(needs, _)| needs).unwrap_or_default();
        Some(self.forecasts.add(predict))
    }
}

impl KernelCache {
    /// Compiles the kernels that `program` would need on a GPU, for operands like the ones that it uses. It runs on
    /// the CPU, so those can be [miniatures](Tensor::miniature). Kernels for dense arrays and full matrices are left
    /// out. Otherwise it is like [`Self::warm`].
    pub fn warm_for(&self, architecture: &str, program: impl FnOnce(&Engine) -> Result<()> + Send) -> Result<usize> {
        let compiler = Compiler::for_architecture(architecture)?;
        let (needs, outcome) = Engine::rehearse(compiler.capability, program)?;
        outcome?;
        self.fill(needs.into_sources().collect(), &compiler)
    }
}

impl<T, const AXES: usize> Tensor<T, AXES> {
    /// A stand-in of at most 1,024 rows and columns, for [`Engine::foresee`]. It has the same type, format, layout and
    /// mean length of a row, and it is symmetric or iso if this one is. Its entries mean nothing, so it is an
    /// error for records, whose operators may expect their values to make sense.
    pub fn miniature(&self) -> Result<Self> {
        ensure!(!matches!(self.element_type(), Type::Record(_)), Domain, "a matrix of records has no miniature");
        Miniatures::default().of(&self.stored).map(Self::wrap)
    }
}

/// [`Engine::foresee`] for what `compute` does with an expression, which it is given on miniatures of the operands.
pub(super) fn foresee<'e, Out: Send>(
    node: &Node,
    engine: &'e Engine,
    compute: impl FnOnce(&Node, &Engine) -> Result<Out> + Send + 'static,
) -> Option<Forecast<'e>> {
    if node.depth() > MAX_DEPTH || node.needs_cpu() {
        return None;
    }
    let node = node.clone();
    engine.foresee(move |engine| Shrinking::default().node(&node)?.map(|small| compute(&small, engine)).transpose())
}

#[derive(Default)]
struct Shrinking {
    miniatures: Miniatures,
    /// The miniature of each node that has been met, by its id.
    nodes: HashMap<usize, Node>,
}

impl Shrinking {
    /// It gives `None` if the node's operation does not carry over to other dimensions.
    fn node(&mut self, node: &Node) -> Result<Option<Node>> {
        if let Some(known) = self.nodes.get(&node.id()) {
            return Ok(Some(known.clone()));
        }
        for operand in node.operands() {
            if self.node(operand)?.is_none() {
                return Ok(None);
            }
        }
        let small = match node.operation() {
            Operation::Stored(stored) => self.stored(stored)?.map(Node::stored),
            Operation::Source(Source::Kronecker(..) | Source::Extract(..) | Source::OneHot(..)) => None,
            Operation::Source(Source::AsDiagonal(..)) => None,
            Operation::Source(source) => Some(source.map(|operand| self.known(operand)).into()),
            Operation::Step(input, Step::Mask(Mask { stored, complemented })) => {
                let mask = self.stored(stored)?.map(|stored| Mask { stored, complemented: *complemented });
                mask.map(|mask| self.known(input).then(Step::Mask(mask)))
            }
            Operation::Step(input, step) => Some(self.known(input).then(step.map(|operand| self.known(operand)))),
        };
        self.nodes.extend(small.clone().map(|small| (node.id(), small)));
        Ok(small)
    }

    fn known(&self, node: &Node) -> Node {
        self.nodes[&node.id()].clone()
    }

    fn stored(&mut self, stored: &Stored) -> Result<Option<Stored>> {
        // The operators of a user's own type are Rust code, which must see no values but the user's.
        if matches!(stored.ty(), Type::Record(_)) {
            return Ok(None);
        }
        let small = self.miniatures.of(stored)?;
        Ok((small.unmerged_core().places() <= MAX_DENSE_PLACES).then_some(small))
    }
}
