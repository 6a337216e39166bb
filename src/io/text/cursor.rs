//! The fast path through lines of plain numbers: one pass over the bytes, with no search for line ends or fields.

use super::{MAX_EXACT_FLOAT, Separator};

/// A whole number of this many digits always fits in a `u64`.
const MAX_DIGITS: usize = 19;

/// A place in a text. Each method takes one thing from there, or returns `None` if something else comes next, after
/// which the cursor is of no further use.
pub(in crate::io) struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub(in crate::io) fn new(text: &'a [u8]) -> Self {
        Self(text)
    }

    #[inline(always)]
    pub(in crate::io) fn rest(&self) -> &'a [u8] {
        self.0
    }

    #[inline(always)]
    pub(in crate::io) fn byte(&mut self, wanted: u8) -> Option<()> {
        self.0 = self.0.strip_prefix(&[wanted])?;
        Some(())
    }

    /// Takes any spaces and tabs.
    #[inline(always)]
    pub(in crate::io) fn skip_blanks(&mut self) {
        while let [b' ' | b'\t', rest @ ..] = self.0 {
            self.0 = rest;
        }
    }

    /// Takes one or more spaces and tabs.
    #[inline(always)]
    pub(in crate::io) fn blanks(&mut self) -> Option<()> {
        let [b' ' | b'\t', rest @ ..] = self.0 else { return None };
        self.0 = rest;
        self.skip_blanks();
        Some(())
    }

    #[inline(always)]
    pub(in crate::io) fn separator(&mut self, separator: Separator) -> Option<()> {
        match separator {
            Separator::Blanks => self.blanks(),
            Separator::Byte(byte) => self.byte(byte),
        }
    }

    /// Takes a line end, with any spaces before it.
    #[inline(always)]
    pub(in crate::io) fn line_end(&mut self) -> Option<()> {
        loop {
            let (&byte, rest) = self.0.split_first()?;
            self.0 = rest;
            match byte {
                b'\n' => return Some(()),
                b'\r' | b' ' => {}
                _ => return None,
            }
        }
    }

    /// Takes up to [`MAX_DIGITS`] digits.
    #[inline(always)]
    pub(in crate::io) fn whole(&mut self) -> Option<u64> {
        let (mut value, mut len) = self.0.first_chunk().map_or((0, 0), |&eight| leading_digits(eight));
        if len == 8 || self.0.len() < 8 {
            while let Some(digit) = self.0.get(len).filter(|byte| byte.is_ascii_digit() && len < MAX_DIGITS) {
                value = 10 * value + u64::from(digit - b'0');
                len += 1;
            }
        }
        self.0 = &self.0[len..];
        (len > 0).then_some(value)
    }

    /// Takes a whole number that has no zeros before it.
    #[inline(always)]
    pub(in crate::io) fn id(&mut self) -> Option<u64> {
        if let [b'0', b'0'..=b'9', ..] = self.0 { None } else { self.whole() }
    }

    /// Takes an index in `1..=limit`, and returns it counted from zero.
    #[inline(always)]
    pub(in crate::io) fn index(&mut self, limit: u64) -> Option<u64> {
        Some(self.whole()?.wrapping_sub(1)).filter(|&index| index < limit)
    }

    #[inline(always)]
    pub(in crate::io) fn float<Float: fast_float2::FastFloat>(&mut self) -> Option<Float> {
        let (value, len) = fast_float2::parse_partial(self.0).ok()?;
        self.0 = &self.0[len..];
        Some(value)
    }

    /// Takes a number that is finite, and so small that no digit of a whole one is lost.
    #[inline(always)]
    pub(in crate::io) fn weight(&mut self) -> Option<f64> {
        self.float().filter(|weight: &f64| weight.abs() < MAX_EXACT_FLOAT)
    }

    /// Takes the bytes up to the next separator or line end, which may be none.
    #[inline(always)]
    pub(in crate::io) fn field(&mut self, separator: Separator) -> Option<&'a [u8]> {
        let ends = |&byte: &u8| byte == b'\n' || byte == b'\r' || separator.is(byte);
        let (field, rest) = self.0.split_at(self.0.iter().position(ends)?);
        self.0 = rest;
        Some(field)
    }
}

/// The number that the digits at the start of eight bytes spell, and how many they are. All eight are converted at
/// once, in one word.
#[inline(always)]
fn leading_digits(eight: [u8; 8]) -> (u64, usize) {
    let digits = u64::from_le_bytes(eight) ^ 0x3030_3030_3030_3030;
    // A byte's high bit is set here if it is over 9.
    let non_digits = (digits.wrapping_add(0x7676_7676_7676_7676) | digits) & 0x8080_8080_8080_8080;
    let len = non_digits.trailing_zeros() / 8;
    // Shifting out what follows the digits pads them with leading zeros. Then neighbours are combined three times.
    let padded = digits.unbounded_shl(64 - 8 * len);
    let pairs = (padded.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    (fours.wrapping_mul(10_000 << 32 | 1) >> 32, len as usize)
}

#[cfg(test)]
mod tests {
    use super::Cursor;

    #[test]
    fn whole_numbers_of_every_length_are_taken_as_they_parse() {
        for len in 1..=19 {
            let digits = &"9876504321098765432"[..len];
            for tail in ["", " 5", ".12345678", "\u{e9}456789"] {
                let text = format!("{digits}{tail}");
                let mut cursor = Cursor::new(text.as_bytes());
                assert_eq!(cursor.whole(), digits.parse().ok(), "{text}");
                assert_eq!(cursor.rest(), tail.as_bytes());
            }
        }
        for text in ["x1234567 8", "-1", ""] {
            assert_eq!(Cursor::new(text.as_bytes()).whole(), None);
        }
    }
}
