//! The weight in a field.

use memchr::memmem;

use crate::io::text::{Fault, MAX_EXACT_FLOAT, number, shown};

/// The value of `'weight'` in a dictionary of an edge's attributes, as NetworkX writes it.
pub(super) fn dictionary_weight(dictionary: &[u8]) -> Option<&[u8]> {
    const KEYS: [&[u8]; 2] = [b"'weight':", b"\"weight\":"];
    if !dictionary.starts_with(b"{") {
        return None;
    }
    let start = KEYS.iter().find_map(|key| Some(memmem::find(dictionary, key)? + key.len()))?;
    let value = dictionary[start..].split(|byte| b",}".contains(byte)).next()?.trim_ascii();
    // NumPy's scalars print as np.float64(2.5).
    match value.strip_suffix(b")") {
        Some(call) => call.rsplit(|&byte| byte == b'(').next(),
        None => Some(value),
    }
}

/// A comma is a decimal point, unless it could as well separate thousands. It cannot where the file `has_decimal_commas`,
/// as one with semicolons between its fields does.
pub(in crate::io::graphs) fn parse_weight(field: &[u8], has_decimal_commas: bool) -> Result<f64, Fault> {
    let refusal = |reason: &str| Fault::from(format!("the weight {} {reason}", shown(field)));
    let weight = match number::<f64>(field) {
        Some(weight) => weight,
        None if !has_decimal_commas && could_group_thousands(field) => {
            let cause = format!("the comma in the weight {} could mark decimals or thousands", shown(field));
            return Err(Fault::Ambiguous { cause, advice: "write it with a decimal point and no other mark" });
        }
        None => {
            let with_point: Vec<u8> = field.iter().map(|&byte| if byte == b',' { b'.' } else { byte }).collect();
            number(&with_point).ok_or_else(|| refusal("is not a plain number"))?
        }
    };
    if weight.is_nan() {
        return Err(refusal("is NaN"));
    }
    let is_rounded = |whole: i128| whole != weight as i128;
    if weight.abs() >= MAX_EXACT_FLOAT && atoi_simd::parse::<i128, true, true>(field).is_ok_and(is_rounded) {
        return Err(refusal("has more digits than f64 holds; use Matrix Market"));
    }
    Ok(weight)
}

fn could_group_thousands(field: &[u8]) -> bool {
    let digits = field.strip_prefix(b"-").unwrap_or(field);
    matches!(digits, [b'1'..=b'9', .., b',', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9'])
}
