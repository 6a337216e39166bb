//! The type that an operator computes in when the user names none, and the refusal to narrow an operand to it.
//!
//! An operator such as `Times` takes the type of its left operand. The right operand is cast to that, which is allowed
//! only if the type holds all of its values. That is checked when the program is compiled, or if the operand's type is
//! [`Dynamic`], when the expression runs.

use crate::Result;
use crate::algebra::{Dynamic, Element, Type};
use crate::error::ensure;

/// What a matrix may hold: an [`Element`], or [`Dynamic`].
///
/// An operator that names no type never narrows an operand. This does not compile, and the error says to `cast`:
///
/// ```compile_fail,E0080
/// use maskmul::Matrix;
/// use maskmul::algebra::{Plus, Times};
///
/// let (three, half) = (Matrix::full((1, 1), 3_i32).unwrap(), Matrix::full((1, 1), 0.5_f64).unwrap());
/// let _ = three.mxm(&half, (Plus, Times));
/// ```
///
/// Nor does this, where the halves that have no partner would be cast:
///
/// ```compile_fail,E0080
/// use maskmul::Matrix;
/// use maskmul::algebra::First;
///
/// let (three, half) = (Matrix::full((1, 1), 3_i32).unwrap(), Matrix::full((1, 1), 0.5_f64).unwrap());
/// let _ = three.union(&half, First);
/// ```
pub trait ElementOrDynamic {
    /// The type, if it is known when the program is compiled.
    const STATIC_TYPE: Option<Type>;
}

impl<T: Element> ElementOrDynamic for T {
    const STATIC_TYPE: Option<Type> = Some(T::TYPE);
}

impl ElementOrDynamic for Dynamic {
    const STATIC_TYPE: Option<Type> = None;
}

/// Checks an operand of type `Operand` that an operator casts to `implied`. Call it in a `const` block, where a failure
/// stops the compiler. It returns the type against which the operand must still be checked at run time, if any.
pub(crate) const fn implied_cast<Operand: ElementOrDynamic>(implied: Option<Type>) -> Option<Type> {
    let (Some(operand), Some(implied)) = (Operand::STATIC_TYPE, implied) else { return implied };
    assert!(
        operand.widens_to(implied),
        "this operator computes in the left operand's type, which does not hold the right operand's values; `cast` one \
         operand to the other's type, or name a type, as in `Semiring::<f64>::new(Plus, Times)`"
    );
    None
}

impl Type {
    const fn is_record(self) -> bool {
        matches!(self, Self::Record(_))
    }

    /// True if `wide` holds every value of this type exactly.
    const fn is_held_by(self, wide: Self) -> bool {
        if self.is_record() || wide.is_record() {
            return false;
        }
        if self.is_complex() && !wide.is_complex() {
            return false;
        }
        let narrow = self.part();
        let wide = wide.part();
        match (narrow, wide) {
            (Self::Bool, _) => true,
            (_, Self::Bool) => false,
            _ if narrow.is_float() => wide.is_float() && wide.size() >= narrow.size(),
            _ if wide.is_float() => wide.size() > narrow.size(),
            _ if narrow.is_signed() == wide.is_signed() => wide.size() >= narrow.size(),
            _ => wide.is_signed() && wide.size() > narrow.size(),
        }
    }

    /// True if an operand of this type may be cast to `wide` without the user's asking. Every integer may go to `f64`,
    /// as in NumPy, since no type holds more of both. Whether a record fits is left to [`Self::check_cast`].
    const fn widens_to(self, wide: Self) -> bool {
        let has_record = self.is_record() || wide.is_record();
        has_record || self.is_held_by(wide) || (self.is_real() && matches!(wide.part(), Self::F64))
    }

    /// The narrowest built-in type that holds the values of both, or `f64` or `c64` if none does.
    pub fn promote(self, other: Self) -> Self {
        let holding = Self::ALL.into_iter().filter(|&wide| self.is_held_by(wide) && other.is_held_by(wide));
        let narrowest = holding.min_by_key(|wide| (wide.is_complex(), wide.is_float(), wide.size(), wide.is_signed()));
        match narrowest {
            Some(ty) => ty,
            None if self.is_complex() || other.is_complex() => Self::C64,
            None => Self::F64,
        }
    }

    /// Fails unless values of this type can be cast to `to` at all.
    pub(crate) fn check_cast(self, to: Self) -> Result<()> {
        ensure!(
            self == to || !(self.is_record() || to.is_record()),
            Domain,
            "{self} cannot be cast to {to}: a record casts to no other type; convert the values with `map`"
        );
        Ok(())
    }

    /// Fails unless values of this type may be cast to `to` without the user's asking.
    pub(crate) fn check_widening(self, to: Self) -> Result<()> {
        self.check_cast(to)?;
        ensure!(
            self.widens_to(to),
            Domain,
            "the operator computes in {to}, which does not hold its operand's values of type {self}; `cast` one of them"
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use crate::algebra::Type::{self, *};

    #[test]
    fn promotion_keeps_every_value_where_a_type_can() {
        let cases = [
            (Bool, U8, U8),
            (Bool, Bool, Bool),
            (I8, U8, I16),
            (U8, U16, U16),
            (I16, F32, F32),
            (I32, F32, F64),
            (I64, U64, F64),
            (I64, I64, I64),
            (I16, C32, C32),
            (F64, C32, C64),
            (I64, C32, C64),
        ];
        for (left, right, both) in cases {
            assert_eq!((left.promote(right), right.promote(left)), (both, both));
        }
    }

    #[test]
    fn a_type_widens_to_another_just_where_that_is_their_promotion() {
        for (narrow, wide) in Type::ALL.into_iter().flat_map(|x| Type::ALL.map(|y| (x, y))) {
            assert_eq!(narrow.widens_to(wide), narrow.promote(wide) == wide, "{narrow} to {wide}");
        }
    }
}
