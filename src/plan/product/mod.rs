//! Chooses the algorithm of a product, by the cost of each that can serve.
//!
//! `input` gathers what is known of the product, and `candidates` weighs the algorithms.

mod candidates;
mod input;

use std::fmt::{self, Display};

pub(crate) use input::PlannerInput;

use crate::expr::Method;
use crate::storage::Layout;

/// How a product is computed. An algorithm with a layout gives its result in that layout: by row, A is the job's left
/// operand, and by column, B is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Algorithm {
    /// A dot product for each position that the mask allows.
    Dot,
    /// Row-wise, with both operands compressed. If the left one is a vector, this is a push.
    Saxpy(Layout),
    /// The right operand is a vector, which is made dense. With a mask, only the allowed rows are computed.
    Pull(Layout),
    /// The right operand is dense, or is nearly so and is made dense, as the frontiers of many searches are.
    Spmm(Layout),
    /// Both operands are full, or on the CPU are bitmaps whose holes are padded.
    Gemm,
}

/// The algorithms that were weighed, the chosen one first.
pub(crate) struct ProductPlan {
    candidates: Vec<Candidate>,
    method: Option<Method>,
    has_vector: bool,
}

#[derive(Clone, Copy)]
struct Candidate {
    algorithm: Algorithm,
    cost: f64,
}

impl Algorithm {
    /// The method that a user names to ask for it.
    fn method(self) -> Method {
        match self {
            Self::Dot | Self::Pull(_) => Method::Dot,
            Self::Saxpy(_) | Self::Spmm(_) | Self::Gemm => Method::RowWise,
        }
    }
}

impl ProductPlan {
    pub(crate) fn choose(input: &PlannerInput) -> Self {
        let is_unwanted =
            |candidate: &Candidate| input.method.is_some_and(|asked| asked != candidate.algorithm.method());
        let mut candidates = input.candidates();
        candidates.sort_by(|x, y| is_unwanted(x).cmp(&is_unwanted(y)).then(x.cost.total_cmp(&y.cost)));
        Self { candidates, method: input.method, has_vector: input.a.is_vector || input.b.is_vector }
    }

    pub(crate) fn algorithm(&self) -> Algorithm {
        self.candidates[0].algorithm
    }

    pub(super) fn cost(&self) -> f64 {
        self.candidates[0].cost
    }

    /// What the burble calls the chosen algorithm.
    pub(crate) fn chosen_name(&self) -> String {
        self.name(self.algorithm())
    }

    fn name(&self, algorithm: Algorithm) -> String {
        match algorithm {
            Algorithm::Dot => "dot products".into(),
            Algorithm::Gemm => "gemm".into(),
            Algorithm::Pull(_) => "pull".into(),
            Algorithm::Saxpy(_) | Algorithm::Spmm(_) if self.has_vector => "push".into(),
            Algorithm::Saxpy(layout) => format!("row-wise, {layout}"),
            Algorithm::Spmm(layout) => format!("sparse times dense, {layout}"),
        }
    }
}

impl Display for ProductPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let chosen = self.candidates[0];
        f.write_str(&self.chosen_name())?;
        let runner_up = self.candidates.iter().find(|other| other.algorithm.method() != chosen.algorithm.method());
        match (self.method, runner_up) {
            (Some(asked), _) if asked == chosen.algorithm.method() => f.write_str(" (as requested)"),
            (None, Some(other)) => {
                let ratio = other.cost / chosen.cost;
                write!(f, " ({} would cost an estimated {ratio:.1} times as much)", self.name(other.algorithm))
            }
            _ => f.write_str(" (no other method applies)"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::algebra::{Any, Pair, Semiring};
    use crate::plan::profile::Profile;

    fn graph() -> Profile {
        Profile::estimated(1_000_000, 1_000_000, 2e7)
    }

    fn unmasked(a: Profile, b: Profile) -> PlannerInput {
        PlannerInput::of_profiles(a, b, &Semiring::<bool>::new(Any, Pair).semiring, None)
    }

    fn algorithm(input: PlannerInput) -> Algorithm {
        ProductPlan::choose(&input).algorithm()
    }

    #[test]
    fn a_sparse_mask_takes_dot_products_and_none_takes_saxpy() {
        let square = unmasked(graph(), graph());
        let masked = PlannerInput { allowed: 2e6, mask_lists_positions: true, ..square };
        assert_eq!(algorithm(masked), Algorithm::Dot);
        assert_eq!(algorithm(PlannerInput { allowed: 2e8, ..masked }), Algorithm::Saxpy(Layout::ByRow));
        assert_eq!(algorithm(square), Algorithm::Saxpy(Layout::ByRow));
        assert_eq!(
            algorithm(PlannerInput { method: Some(Method::RowWise), ..masked }),
            Algorithm::Saxpy(Layout::ByRow)
        );
    }

    #[test]
    fn a_mask_that_must_first_be_listed_makes_dot_products_dearer() {
        let small = Profile::estimated(2048, 2048, 22_000.0);
        let masked = PlannerInput { has_mask: true, allowed: 1.6e6, terms: 1.6e6, ..unmasked(small, small) };
        assert_eq!(algorithm(PlannerInput { counts: true, ..masked }), Algorithm::Saxpy(Layout::ByRow));
        assert_eq!(algorithm(PlannerInput { allowed: 4e4, ..masked }), Algorithm::Dot);
    }

    #[test]
    fn a_small_frontier_is_pushed_and_a_large_one_pulled() {
        let step =
            |nnz| unmasked(graph(), Profile { is_stored_by_inner: false, ..Profile::estimated(1, 1_000_000, nnz) });
        assert_eq!(algorithm(step(100.0)), Algorithm::Saxpy(Layout::ByColumn));
        assert_eq!(algorithm(PlannerInput { allowed: 5e5, ..step(3e5) }), Algorithm::Pull(Layout::ByRow));
        assert_eq!(
            algorithm(PlannerInput { method: Some(Method::Dot), ..step(100.0) }),
            Algorithm::Pull(Layout::ByRow)
        );
    }
}
