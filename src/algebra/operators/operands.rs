//! The inputs of an operator `f(x, y)`: its two operands, and the row and column of the entry.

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

/// Something about each operand of `f(x, y)`.
#[derive(Clone, Copy)]
pub(crate) struct Operands<T> {
    pub(crate) x: T,
    pub(crate) y: T,
}

impl<T> Operands<T> {
    /// A job's operands in the operator's order. The job's first is `x`, or `y` if `flipxy`.
    #[inline]
    pub(crate) fn ordered(first: T, second: T, flipxy: bool) -> Self {
        if flipxy { Self { x: second, y: first } } else { Self { x: first, y: second } }
    }

    #[inline]
    pub(crate) fn on(self, side: Side) -> T {
        match side {
            Side::Left => self.x,
            Side::Right => self.y,
        }
    }
}

/// The row and the column of each entry in a batch.
#[derive(Clone, Copy)]
pub(crate) struct Coordinates<'a> {
    pub(crate) rows: &'a [i64],
    pub(crate) cols: &'a [i64],
}

impl Coordinates<'_> {
    /// For an operator that is not positional.
    pub(crate) const UNUSED: Self = Self { rows: &[], cols: &[] };
}

/// Which of its inputs an operator reads. Values that it ignores are never cast, moved or loaded.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Reads {
    pub(crate) x: bool,
    pub(crate) y: bool,
    pub(crate) row: bool,
    pub(crate) col: bool,
}

impl Reads {
    pub(crate) const NOTHING: Self = Self { x: false, y: false, row: false, col: false };
    pub(crate) const X: Self = Self { x: true, ..Self::NOTHING };
    pub(crate) const Y: Self = Self { y: true, ..Self::NOTHING };
    pub(crate) const X_AND_Y: Self = Self { x: true, y: true, ..Self::NOTHING };

    pub(crate) fn operand(self, side: Side) -> bool {
        Operands { x: self.x, y: self.y }.on(side)
    }
}
