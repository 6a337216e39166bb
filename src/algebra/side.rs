//! The two operands of a binary operator.

/// One of the operands of `f(x, y)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Side {
    /// `x`, which in a product comes from A.
    Left,
    /// `y`, which in a product comes from B.
    Right,
}

impl Side {
    pub(crate) fn other(self) -> Self {
        match self {
            Self::Left => Self::Right,
            Self::Right => Self::Left,
        }
    }

    /// The side that a job's first operand takes.
    pub(crate) fn of_first(flipxy: bool) -> Self {
        if flipxy { Self::Right } else { Self::Left }
    }
}
