//! Chooses how to compute a product. It is a pure function of a few facts about the operands.

use std::fmt::{self, Display};
use std::str::FromStr;

use crate::storage::Layout;
use crate::{Error, Result};

/// Nanoseconds on one core, fitted to `benches/cpu_table.py`. Only their ratios matter.
const DOT_ENTRY: f64 = 8.0;
const DOT_INDEX: f64 = 0.5;
const ROW_ENTRY: f64 = 8.0;
const ROW_TERM: f64 = 7.0;
const PULL_VECTOR: f64 = 2.0;
const PULL_ENTRY: f64 = 1.2;
const DENSE_TERM: f64 = 0.1;
const GEMM_TERM: f64 = 0.03;
const TURN_ENTRY: f64 = 8.0;
const DENSE_PLACE: f64 = 1.0;
/// On the GPU a row-wise term is sorted, or meets two atomics, which makes it this much dearer beside the other steps.
const GPU_ROW_FACTOR: f64 = 3.0;

/// How a product is computed. By default a planner picks from the operands, and says why in the burble.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// A dot product for each position that the mask allows; with a vector, a *pull*.
    Dot,
    /// Each entry of one operand scales a whole vector of the other (Gustavson); with a vector, a *push*.
    RowWise,
}

impl Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["dot", "rowwise"][*self as usize])
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Error::choose("method", name, [Self::Dot, Self::RowWise])
    }
}

/// A method, and the layout of the result. By row, A is the left operand of a row-wise job; by column, B is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Way {
    Dot,
    Rows(Layout),
    /// The right operand is dense, or is a vector and is made so.
    Dense(Layout),
    /// Both operands are full.
    Gemm,
}

/// What the planner knows of A, or of B transposed. Its rows go with the result, and its columns are the inner ones.
#[derive(Clone, Copy, Debug)]
pub(super) struct Profile {
    /// Slots of each kind.
    pub(super) outer: f64,
    pub(super) inner: f64,
    pub(super) entries: f64,
    /// Whether its outer dimension is 1.
    pub(super) is_vector: bool,
    pub(super) dense: bool,
    pub(super) iso: bool,
    /// Whether it is at hand with a vector for each outer slot, and with one for each inner slot.
    pub(super) by_outer: bool,
    pub(super) by_inner: bool,
}

pub(super) struct Question {
    pub(super) operands: [Profile; 2],
    pub(super) terms: f64,
    /// The positions that the mask allows, and whether they are listed in a compressed one.
    pub(super) allowed: f64,
    pub(super) listed: bool,
    /// Whether one term is as good as all.
    pub(super) first_ends: bool,
    pub(super) on_gpu: bool,
    pub(super) method: Option<Method>,
    /// Whether the result must come by row, unless the mask lists its positions.
    pub(super) by_row: bool,
}

/// The ways that were weighed, each with its method and its cost, the cheapest first.
pub(super) struct Plan {
    ways: Vec<(Way, Method, f64)>,
    method: Option<Method>,
    has_vector: bool,
}

impl Profile {
    fn turning(&self, at_hand: bool) -> f64 {
        match (at_hand, self.dense) {
            (true, _) => 0.0,
            (_, true) => self.outer * self.inner * DENSE_PLACE,
            _ => self.entries * TURN_ENTRY + (self.outer + self.inner) * DENSE_PLACE,
        }
    }

    fn listing(&self) -> f64 {
        if self.dense { self.outer * self.inner * DENSE_PLACE } else { 0.0 }
    }

    fn is_full(&self) -> bool {
        self.dense && self.entries == self.outer * self.inner
    }

    fn length(&self) -> f64 {
        self.entries / self.outer
    }
}

impl Plan {
    pub(super) fn choose(question: &Question) -> Self {
        let Question { operands: [a, b], terms, allowed, .. } = *question;
        let per_index = if a.dense && b.dense { DENSE_TERM } else { DOT_INDEX };
        let dots = allowed * (DOT_ENTRY + a.length().min(b.length()) * per_index)
            + a.turning(a.by_outer)
            + b.turning(b.by_outer);
        let has_vector = a.is_vector || b.is_vector;
        let mut ways = Vec::from_iter((question.listed || !has_vector).then_some((Way::Dot, Method::Dot, dots)));

        let sides = [(Layout::ByRow, a, b), (Layout::ByColumn, b, a)];
        for (layout, left, right) in sides.into_iter().take(if question.by_row { 1 } else { 2 }) {
            let ready = left.turning(left.by_outer) + left.listing();
            if right.is_vector {
                let reach =
                    if question.first_ends { left.length().min(left.entries / terms.max(1.0)) } else { left.length() };
                let pull = allowed.min(left.outer) * reach * PULL_ENTRY + left.outer * PULL_VECTOR;
                ways.push((
                    Way::Dense(layout),
                    Method::Dot,
                    ready + pull + if right.dense { 0.0 } else { right.inner * DENSE_PLACE },
                ));
            } else if right.is_full() {
                let sums = terms * DENSE_TERM + left.outer * right.outer * DENSE_PLACE;
                ways.push((Way::Dense(layout), Method::RowWise, ready + right.turning(right.by_inner) + sums));
            }
            let work =
                (left.entries * ROW_ENTRY + terms * ROW_TERM) * if question.on_gpu { GPU_ROW_FACTOR } else { 1.0 };
            let others = right.turning(right.by_inner) + right.listing() + left.outer * PULL_VECTOR;
            ways.push((Way::Rows(layout), Method::RowWise, ready + work + others));
        }
        // A GEMM writes out an iso operand, which must not dwarf what is stored anyway.
        let places = a.entries + b.entries + a.outer * b.outer;
        let expands = a.iso != b.iso && (if a.iso { a } else { b }).entries > 0.9 * places;
        if a.is_full() && b.is_full() && !expands {
            ways.push((Way::Gemm, Method::RowWise, terms * GEMM_TERM + places * DENSE_TERM));
        }
        let unwanted = |method| question.method.is_some_and(|wanted| wanted != method);
        ways.sort_by(|x, y| unwanted(x.1).cmp(&unwanted(y.1)).then(x.2.total_cmp(&y.2)));
        Self { ways, method: question.method, has_vector }
    }

    pub(super) fn way(&self) -> Way {
        self.ways[0].0
    }

    fn name(&self, (way, method, _): (Way, Method, f64)) -> String {
        match (way, method) {
            (Way::Dot, _) => "dot products".into(),
            (Way::Gemm, _) => "gemm".into(),
            (_, Method::Dot) => "pull".into(),
            _ if self.has_vector => "push".into(),
            (Way::Rows(layout), _) => format!("row-wise, {layout}"),
            (Way::Dense(layout), _) => format!("sparse times dense, {layout}"),
        }
    }
}

impl Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let best = self.ways[0];
        write!(f, "{} (", self.name(best))?;
        match self.ways.iter().find(|other| other.1 != best.1) {
            Some(&other) if self.method.is_none() => {
                write!(f, "{} would cost an estimated {:.1} times as much)", self.name(other), other.2 / best.2)
            }
            _ => f.write_str("it was asked for)"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GRAPH: Profile = Profile {
        outer: 1e6,
        inner: 1e6,
        entries: 2e7,
        is_vector: false,
        dense: false,
        iso: false,
        by_outer: true,
        by_inner: true,
    };

    fn way(operands: [Profile; 2], allowed: f64, listed: bool, method: Option<Method>) -> Way {
        let terms = operands[0].entries * operands[1].entries / 1e6;
        Plan::choose(&Question {
            operands,
            terms,
            allowed,
            listed,
            first_ends: true,
            on_gpu: false,
            method,
            by_row: false,
        })
        .way()
    }

    #[test]
    fn a_sparse_mask_takes_dot_products_and_none_takes_rows() {
        assert_eq!(way([GRAPH; 2], 2e7, true, None), Way::Dot);
        assert_eq!(way([GRAPH; 2], 1e12, false, None), Way::Rows(Layout::ByRow));
        assert_eq!(way([GRAPH; 2], 2e7, true, Some(Method::RowWise)), Way::Rows(Layout::ByRow));
    }

    #[test]
    fn a_small_frontier_is_pushed_and_a_large_one_pulled() {
        let frontier = |entries| Profile { outer: 1.0, entries, is_vector: true, by_inner: false, ..GRAPH };
        assert_eq!(way([GRAPH, frontier(100.0)], 1e6, false, None), Way::Rows(Layout::ByColumn));
        assert_eq!(way([GRAPH, frontier(3e5)], 5e5, false, None), Way::Dense(Layout::ByRow));
        assert_eq!(way([GRAPH, frontier(100.0)], 1e6, false, Some(Method::Dot)), Way::Dense(Layout::ByRow));
    }
}
