//! Splits a line into fields.

use std::str::FromStr;

use crate::Error;

/// What stands between the fields of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Separator {
    /// Any run of spaces and tabs.
    Blanks,
    /// One such character. Spaces around a field are not part of it.
    Byte(u8),
}

impl Separator {
    #[inline(always)]
    pub(in crate::io) fn is(self, byte: u8) -> bool {
        match self {
            Self::Blanks => byte == b' ' || byte == b'\t',
            Self::Byte(separator) => byte == separator,
        }
    }
}

/// Parses `space`, `tab` or one punctuation mark.
impl FromStr for Separator {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name.as_bytes() {
            b"space" | b" " => Ok(Self::Blanks),
            b"tab" | b"\t" | b"\\t" => Ok(Self::Byte(b'\t')),
            &[mark] if mark.is_ascii_punctuation() && !b"\".+-".contains(&mark) => Ok(Self::Byte(mark)),
            _ => Err(Error::UnknownName {
                kind: "separator",
                name: name.into(),
                choices: "use space, tab, or a punctuation mark that is not part of a number".into(),
            }),
        }
    }
}

/// The fields of a line, trimmed, with their quotes.
///
/// A separator does not count inside quotes or inside a Python tuple, if the field begins with them. A Python
/// dictionary, in which NetworkX writes an edge's attributes, takes the rest of its line.
#[derive(Clone)]
pub(in crate::io) struct Fields<'a> {
    rest: Option<&'a [u8]>,
    separator: Separator,
}

impl<'a> Fields<'a> {
    #[inline]
    pub(in crate::io) fn new(line: &'a [u8], separator: Separator) -> Self {
        Self { rest: Some(line), separator }
    }

    /// The fields between blanks.
    #[inline]
    pub(in crate::io) fn words(line: &'a [u8]) -> Self {
        Self::new(line, Separator::Blanks)
    }

    /// The place of the separator that ends the first field of `text`, if there is one.
    #[inline(always)]
    fn end_of_field(&self, text: &[u8]) -> Option<usize> {
        let enclosed = match text {
            [b'"', ..] => self.end_outside(text, b'"', b'"'),
            [b'(', ..] => self.end_outside(text, b'(', b')'),
            [b'{', b'\'' | b'"', ..] if text.trim_ascii_end().ends_with(b"}") => Some(text.len()),
            _ => None,
        };
        match enclosed {
            Some(end) => (end < text.len()).then_some(end),
            None => text.iter().position(|&byte| self.separator.is(byte)),
        }
    }

    /// The place of the first separator that is not between `open` and `close`, or else the length of `text`. It is
    /// `None` if something is left open.
    fn end_outside(&self, text: &[u8], open: u8, close: u8) -> Option<usize> {
        let mut depth = 0_usize;
        for (place, &byte) in text.iter().enumerate() {
            if byte == close && depth > 0 {
                depth -= 1;
            } else if byte == open {
                depth += 1;
            } else if depth == 0 && self.separator.is(byte) {
                return Some(place);
            }
        }
        (depth == 0).then_some(text.len())
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = &'a [u8];

    #[inline(always)]
    fn next(&mut self) -> Option<&'a [u8]> {
        let is_padding = |byte: u8| byte.is_ascii_whitespace() && Separator::Byte(byte) != self.separator;
        let rest = self.rest?;
        let rest = &rest[rest.iter().take_while(|&&byte| is_padding(byte)).count()..];
        if rest.is_empty() && self.separator == Separator::Blanks {
            return None;
        }
        let end = self.end_of_field(rest);
        self.rest = end.map(|end| &rest[end + 1..]);
        Some(rest[..end.unwrap_or(rest.len())].trim_ascii_end())
    }
}

/// A field without the quotes around it. A quote within it is still doubled.
#[inline]
pub(in crate::io) fn unquoted(field: &[u8]) -> &[u8] {
    match field {
        [b'"', inner @ .., b'"'] => inner,
        _ => field,
    }
}

/// A user's text for an error message: quoted, escaped and short.
pub(in crate::io) fn shown(text: &[u8]) -> String {
    const MAX_BYTES: usize = 40;
    let start = String::from_utf8_lossy(&text[..text.len().min(MAX_BYTES)]);
    let ellipsis = if text.len() > MAX_BYTES { "..." } else { "" };
    format!("{start:?}{ellipsis}")
}
