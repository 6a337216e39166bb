//! The types that `mxm` computes in when `--type` names none. No operand is narrowed, and no narrow integer wraps.

use maskmul::algebra::{Dynamic, Semiring, Type};
use maskmul::{Error, Result};

/// The monoids that only `bool` has.
const LOGICAL_MONOIDS: [&str; 5] = ["lor", "land", "lxor", "lxnor", "eq"];
/// The multipliers that take any type and give `bool`.
const COMPARISONS: [&str; 6] = ["eq", "ne", "gt", "lt", "ge", "le"];
/// The multipliers whose terms do not depend on the operands' values.
const COUNTING_AND_POSITIONAL: [&str; 10] =
    ["pair", "oneb", "firsti", "firsti1", "firstj", "firstj1", "secondi", "secondi1", "secondj", "secondj1"];

/// The semiring of this name. `operand_type` gives a type that holds both operands, and is called only if that matters.
pub fn semiring(name: &str, operand_type: impl FnOnce() -> Result<Type>) -> Result<Semiring<Dynamic>> {
    let lower_case = name.to_lowercase();
    let (monoid, multiplier) = lower_case.split_once(['_', '.']).unwrap_or_default();
    let is_comparison = COMPARISONS.contains(&multiplier);
    if LOGICAL_MONOIDS.contains(&monoid) && !is_comparison {
        return Semiring::named(name, Type::Bool);
    }
    if COUNTING_AND_POSITIONAL.contains(&multiplier) {
        return Semiring::named(name, Type::I64);
    }
    let held = operand_type()?;
    if is_comparison {
        // Truth values add up to `true`. The `is` form of a comparison gives ones, which add up to a count.
        return match monoid {
            "plus" => Semiring::named(&format!("plus_is{multiplier}"), widened(held)),
            _ => Semiring::named(name, held),
        };
    }
    if widened(held) == held || !(can_grow(monoid, held) || can_grow(multiplier, held)) {
        return Semiring::named(name, held);
    }
    if !held.is_signed() && [monoid, multiplier].contains(&"bxnor") {
        let advice = format!("give --type {held}, whose values wrap, or --type u64, which complements more bits");
        return Err(Error::Domain(format!("the result of {name} depends on the type's width; {advice}")));
    }
    let is_difference = matches!(multiplier, "minus" | "rminus");
    Semiring::named(name, if is_difference { Type::I64 } else { widened(held) })
}

/// The type in which the monoid of `--reduce` reduces a product of type `product`.
pub fn reduction(monoid: &str, product: Type) -> Type {
    let monoid = monoid.to_lowercase();
    if LOGICAL_MONOIDS.contains(&monoid.as_str()) {
        Type::Bool
    } else if can_grow(&monoid, product) {
        widened(product)
    } else {
        product
    }
}

/// The type for a `u64` operand beside a signed one. No type holds every value of both, so theirs decide.
pub fn of_mixed_signs(signed_min: i64, unsigned_max: u64) -> Result<Type> {
    if i64::try_from(unsigned_max).is_ok() {
        Ok(Type::I64)
    } else if signed_min >= 0 {
        Ok(Type::U64)
    } else {
        Err(Error::Domain(format!(
            "one operand holds {signed_min} and the other {unsigned_max}, and no type holds both; --type f64 rounds them"
        )))
    }
}

/// Whether an operator can take two values of `ty`, if that is an integer type or `bool`, to one outside it.
fn can_grow(operator: &str, ty: Type) -> bool {
    match operator {
        "plus" | "minus" | "rminus" | "bset" | "bshift" => true,
        "times" | "pow" => ty != Type::Bool,
        // The lowest value divided by -1 is one more than the highest.
        "div" | "rdiv" => ty.is_signed(),
        _ => false,
    }
}

/// The 64-bit type for `bool` or an integer type, and any other type itself.
fn widened(ty: Type) -> Type {
    match ty {
        Type::Bool | Type::I8 | Type::I16 | Type::I32 => Type::I64,
        Type::U8 | Type::U16 | Type::U32 => Type::U64,
        _ => ty,
    }
}
