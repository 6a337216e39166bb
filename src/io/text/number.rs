//! The number that a field spells.

use crate::algebra::{Numeric, Type};

/// Whole numbers from here on may not survive as `f64`.
pub(in crate::io) const MAX_EXACT_FLOAT: f64 = (1_u64 << 53) as f64;

/// The number that `word` spells, if the real type `T` holds it. A whole number may be written as a float, such as
/// `3.0` or `1e3`.
#[inline]
pub(in crate::io) fn number<T: Numeric>(word: &[u8]) -> Option<T> {
    match T::TYPE {
        Type::F32 => {
            let value: f32 = fast_float2::parse(word).ok()?;
            let overflowed = value.is_infinite() && word.iter().any(u8::is_ascii_digit);
            (!overflowed).then(|| value.cast())
        }
        Type::F64 | Type::Bool => fast_float2::parse::<f64, _>(word).ok().map(Numeric::cast),
        _ => {
            let whole = whole_number(word)?;
            let value: T = (whole as u64).cast();
            let kept: i128 = if T::TYPE.is_signed() { value.cast::<i64>().into() } else { value.cast::<u64>().into() };
            (kept == whole).then_some(value)
        }
    }
}

#[inline]
fn whole_number(word: &[u8]) -> Option<i128> {
    if let Ok(unsigned) = atoi_simd::parse::<u64, true, true>(word) {
        return Some(unsigned.into());
    }
    if let Ok(signed) = atoi_simd::parse::<i64, true, true>(word) {
        return Some(signed.into());
    }
    let float: f64 = fast_float2::parse(word).ok()?;
    (float.fract() == 0.0 && float.abs() < MAX_EXACT_FLOAT).then_some(float as i128)
}
