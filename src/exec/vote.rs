//! Label propagation on a matrix's pattern.

use std::fmt::{self, Debug};

use super::Context;
use crate::algebra::{IntoOperator, Lt, Min};
use crate::kernel::{NO_LABEL, Vote};
use crate::plan::{Factor, Workload, cost};
use crate::storage::{Axis, Layout, Storage, Values};
use crate::{Engine, Error, Matrix, Result, Vector, burble};

/// Rounds of label propagation that have not run yet. [`Matrix::spread_labels`] makes them.
#[derive(Clone)]
#[must_use = "nothing is computed until `eval`"]
pub struct LabelSpreading<'a> {
    graph: Matrix<bool>,
    labels: Vector<u32>,
    rounds: u64,
    progress: &'a (dyn Fn(u64, u64) + Sync),
}

impl<T> Matrix<T> {
    /// Label propagation on the graph of this square matrix. In each of `rounds`, all the rows at once take the label
    /// that is most frequent among their neighbours, and of several such labels the smallest.
    ///
    /// The entry `(i, j)` is a vote of `i` for `j`'s label and a vote of `j` for `i`'s, whatever its value. An index with
    /// no entry in `labels`, or with `u32::MAX`, has no label and no vote until it takes one. A row that gets no vote
    /// keeps what it has. A matrix that is [known to be symmetric](Self::assume_symmetric) is half the work.
    ///
    /// ```
    /// use maskmul::{Engine, Matrix, Vector};
    ///
    /// // The rows 0, 1 and 2 have a class, and are all joined to 3, which leads on to 4.
    /// let similar = Matrix::from_triples((5, 5), [(0, 3, true), (1, 3, true), (2, 3, true), (3, 4, true)])?;
    /// let classes = Vector::from_pairs(5, [(0, 7), (1, 9), (2, 9)])?;
    /// let guessed = similar.spread_labels(&classes, 1).eval(&Engine::new()?)?;
    /// assert_eq!((guessed.get(3)?, guessed.get(4)?), (Some(9), None));
    /// # Ok::<(), maskmul::Error>(())
    /// ```
    pub fn spread_labels<'a>(&self, labels: &Vector<u32>, rounds: u64) -> LabelSpreading<'a> {
        LabelSpreading { graph: self.filled(true), labels: labels.clone(), rounds, progress: &|_, _| () }
    }
}

impl<'a> LabelSpreading<'a> {
    /// Has `report(rounds taken, rounds in all)` called before each round.
    pub fn on_progress(self, report: &'a (dyn Fn(u64, u64) + Sync)) -> Self {
        Self { progress: report, ..self }
    }

    /// The labels after the last round, which are the same on every back end. In the end labels stay or alternate, and
    /// the rounds from there on cost nothing.
    pub fn eval(&self, engine: &Engine) -> Result<Vector<u32>> {
        let _operation = burble::operation("spread labels");
        let size = self.labels.size();
        if self.graph.shape() != (size, size) {
            let rule = "A must be square, with a row for each label";
            return Err(Error::shapes(("A", self.graph.shape()), ("labels", (size, 1)), rule));
        }
        super::components::ensure_local_indices(size, "labels are spread over")?;
        let mut labels = self.labels.clone();
        if self.graph.entries() > 0 && self.rounds > 0 {
            if labels.entries() < size {
                labels = labels.union(Vector::full(size, NO_LABEL)?, Min).eval(engine)?;
            }
            labels = self.take_rounds(labels.storage()?, engine)?;
        }
        labels.select(Lt.right(NO_LABEL)).eval(engine)
    }

    fn take_rounds(&self, labels: &Storage, engine: &Engine) -> Result<Vector<u32>> {
        let graph = Factor::of(&self.graph.stored)?;
        let is_symmetric = self.graph.stored.is_known_symmetric();
        let size = self.labels.size();
        let operands = [graph.storage.core.clone(), labels.core.clone()];
        let places = size + graph.storage.core.places() as u64;
        let cost = || Ok(places as f64 * cost::VOTE_ENTRY * self.rounds as f64);
        let workload = Workload::new(&operands, places, &cost);
        engine.execute("spread labels", workload, &mut |context: Context<'_>| {
            let edges = context.on_plain_axes(&graph.storage)?;
            let other_layout = match graph.at_hand(graph.storage.layout.other()) {
                _ if is_symmetric => None,
                Some(at_hand) => Some(context.on_plain_axes(&at_hand)?),
                None => Some(context.kernels.compressed(&context.kernels.transposed(&edges.to_core())?)?),
            };
            let column = context.dense_column(labels, &Axis::plain(size))?;
            let last = context.kernels.vote(&Vote {
                edges: &edges.pattern,
                transposed: other_layout.as_ref().map(|core| &core.pattern),
                labels: &context.kernels.expand_iso(&column.values, column.places())?,
                rounds: self.rounds,
                progress: self.progress,
            })?;
            Storage::full((size, 1), Layout::ByColumn, Values::Each(last)).map(Vector::wrap)
        })
    }
}

impl Debug for LabelSpreading<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "LabelSpreading({:?}, {} rounds)", self.graph, self.rounds)
    }
}
