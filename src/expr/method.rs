//! The user's override of the planner.

use std::fmt::{self, Display};
use std::str::FromStr;

use crate::{Error, Result};

/// How a product is computed. By default a planner picks from the operands, and says why in the burble.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// A dot product for each position that the mask allows; with a vector, a *pull*.
    Dot,
    /// Each entry of one operand scales a whole vector of the other, which is called saxpy or Gustavson's method;
    /// with a vector, a *push*.
    RowWise,
}

impl Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Dot => "dot",
            Self::RowWise => "rowwise",
        })
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Error::choose("method", name, [Self::Dot, Self::RowWise])
    }
}
