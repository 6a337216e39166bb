//! The fields of a line, and the numbers in them.

use crate::algebra::{Numeric, Type};

/// The fields of a line, trimmed and without their quotes. A quote within one is still doubled.
#[derive(Clone)]
pub(super) struct Fields<'a> {
    rest: Option<&'a [u8]>,
    /// With none, any run of spaces and tabs separates.
    separator: Option<u8>,
}

impl<'a> Fields<'a> {
    #[inline]
    pub(super) fn new(line: &'a [u8], separator: Option<u8>) -> Self {
        Self { rest: Some(line), separator }
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = &'a [u8];

    #[inline(always)]
    fn next(&mut self) -> Option<&'a [u8]> {
        let ends = |byte: &u8| self.separator.map_or(byte.is_ascii_whitespace(), |separator| *byte == separator);
        let padding = |byte: &u8| byte.is_ascii_whitespace() && Some(*byte) != self.separator;
        let rest = self.rest?;
        let rest = &rest[rest.iter().take_while(|byte| padding(byte)).count()..];
        let quoted = if rest.first() == Some(&b'"') { closing_quote(rest) } else { None };
        let end = rest[quoted.unwrap_or(0)..].iter().position(ends).map(|end| end + quoted.unwrap_or(0));
        self.rest = end.map(|end| &rest[end + 1..]);
        match rest[..end.unwrap_or(rest.len())].trim_ascii_end() {
            [] if self.separator.is_none() => None,
            field if quoted == Some(field.len().wrapping_sub(1)) => Some(&field[1..field.len() - 1]),
            field => Some(field),
        }
    }
}

fn closing_quote(text: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        at += 1 + memchr::memchr(b'"', &text[at + 1..])?;
        if text.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 1;
    }
}

/// Takes a plain whole number, and the one `separator` or the end that follows it, from the start of a line. Most
/// lines begin so, and this is several times as fast as [`Fields`] and [`number`].
#[inline(always)]
pub(super) fn take_whole(line: &mut &[u8], is_separator: impl Fn(u8) -> bool) -> Option<u64> {
    let (mut value, mut len) = (0_u64, 0);
    if let Some(&eight) = line.first_chunk() {
        // The high bit of each byte that is no digit; then the digits moved up, and added in pairs, fours and eights.
        let digits = u64::from_le_bytes(eight) ^ 0x3030_3030_3030_3030;
        len = ((digits.wrapping_add(0x7676_7676_7676_7676) | digits) & 0x8080_8080_8080_8080).trailing_zeros() as usize
            / 8;
        let pairs = digits.unbounded_shl(64 - 8 * len as u32).wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
        value = (pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff).wrapping_mul(10_000 << 32 | 1) >> 32;
    }
    while let Some(digit) = line.get(len).filter(|byte| byte.is_ascii_digit() && len < 19) {
        (value, len) = (10 * value + u64::from(digit - b'0'), len + 1);
    }
    *line = match &line[len..] {
        _ if len == 0 => return None,
        [next, rest @ ..] if is_separator(*next) => rest,
        [] => &[],
        _ => return None,
    };
    Some(value)
}

/// A user's text for an error message: quoted, escaped and short.
pub(super) fn shown(text: &[u8]) -> String {
    const MOST: usize = 40;
    format!(
        "{:?}{}",
        String::from_utf8_lossy(&text[..text.len().min(MOST)]),
        if text.len() > MOST { "..." } else { "" }
    )
}

/// The number that `word` spells, if the real type `T` holds it. A whole number may be written as a float, such as
/// `3.0` or `1e3`.
#[inline]
pub(super) fn number<T: Numeric>(word: &[u8]) -> Option<T> {
    match T::TYPE {
        Type::F32 => fast_float2::parse::<f32, _>(word)
            .ok()
            .filter(|x| !x.is_infinite() || !word.iter().any(u8::is_ascii_digit))
            .map(Numeric::cast),
        Type::F64 => fast_float2::parse::<f64, _>(word).ok().map(Numeric::cast),
        Type::Bool => number::<f64>(word).map(Numeric::cast),
        _ => {
            const EXACT: f64 = (1_u64 << 53) as f64;
            let as_float = || number::<f64>(word).filter(|x| x.fract() == 0.0 && x.abs() < EXACT).map(|x| x as i128);
            let unsigned = atoi_simd::parse::<u64, true, true>(word).ok().map(i128::from);
            let whole = unsigned
                .or_else(|| atoi_simd::parse::<i64, true, true>(word).ok().map(i128::from))
                .or_else(as_float)?;
            let value: T = (whole as u64).cast();
            let kept = if T::TYPE.is_signed() { value.cast::<i64>().into() } else { i128::from(value.cast::<u64>()) };
            (kept == whole).then_some(value)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::take_whole;

    #[test]
    fn whole_numbers_of_every_length_are_taken_as_they_parse() {
        for digits in (1..=21).map(|len| &"987650432109876543210"[..len]) {
            for tail in ["", " 5", " 12345678"] {
                let text = format!("{digits}{tail}");
                let (mut line, want) = (text.as_bytes(), digits.parse().ok().filter(|_| digits.len() < 20));
                assert_eq!(take_whole(&mut line, |byte| byte == b' '), want, "{text}");
                assert!(want.is_none() || line == tail.trim().as_bytes());
            }
        }
        assert!(
            ["x1234567 8", "1.5 2 3 4", "12\u{e9}456789", ""].iter().all(|text| take_whole(
                &mut text.as_bytes(),
                |byte| byte == b' '
            )
            .is_none())
        );
    }
}
