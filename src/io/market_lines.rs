//! The lines of a Matrix Market file that hold its entries.

use super::Separator;
use super::collect::{Collected, Entries};
use super::market_header::Header;
use super::text::{Cursor, Fault, Fields, LineParser, Text, number, shown};
use crate::algebra::{Numeric, Type};
use crate::{Result, with_type};

/// Appends the number that a word spells, if its type holds it.
type PushValue = fn(&[u8], &mut Entries) -> Option<()>;

fn push_value<T: Numeric>(word: &[u8], entries: &mut Entries) -> Option<()> {
    entries.push_value(number::<T>(word)?);
    Some(())
}

/// What follows the position on a line.
#[derive(Clone, Copy)]
enum ValueForm {
    Nothing,
    /// The commonest type, which has a way of its own.
    Double,
    Real,
    Complex,
}

struct EntryLines {
    header: Header,
    form: ValueForm,
    /// For a value, or for each part of a complex one.
    push: PushValue,
}

pub(super) fn read(text: &mut Text<'_>, header: Header, entries: &mut Collected) -> Result<()> {
    let form = match header.ty {
        _ if header.banner.is_pattern => ValueForm::Nothing,
        Type::F64 => ValueForm::Double,
        ty if ty.is_complex() => ValueForm::Complex,
        _ => ValueForm::Real,
    };
    let push = with_type!(header.ty.part(), T => push_value::<T> as PushValue);
    text.parse_rest(&EntryLines { header, form, push }, |block| entries.take(block))
}

impl EntryLines {
    /// Takes the value and the line end.
    #[inline(always)]
    fn parse_plain_value(&self, cursor: &mut Cursor<'_>, entries: &mut Entries) -> Option<()> {
        match self.form {
            ValueForm::Nothing => cursor.line_end(),
            ValueForm::Double => {
                let value: f64 = cursor.float()?;
                cursor.line_end().map(|()| entries.push_value(value))
            }
            ValueForm::Real => {
                let word = cursor.field(Separator::Blanks)?;
                cursor.line_end()?;
                (self.push)(word, entries)
            }
            ValueForm::Complex => None,
        }
    }
}

impl LineParser for EntryLines {
    type Chunk = Entries;

    #[inline(always)]
    fn parse_plain(&self, cursor: &mut Cursor<'_>, entries: &mut Entries) -> Option<()> {
        let Header { banner, shape: (rows, cols), .. } = self.header;
        cursor.skip_blanks();
        if banner.is_array {
            return self.parse_plain_value(cursor, entries);
        }
        if banner.is_vector {
            return None;
        }
        let row = cursor.index(rows)?;
        cursor.blanks()?;
        let col = cursor.index(cols)?;
        if !banner.is_pattern {
            cursor.blanks()?;
        }
        self.parse_plain_value(cursor, entries)?;
        entries.push_position(row, col);
        Some(())
    }

    fn parse_line(&self, line: &[u8], entries: &mut Entries) -> Result<(), Fault> {
        let Header { banner, shape: (rows, cols), ty, .. } = self.header;
        let line = line.trim_ascii();
        if matches!(line, [] | [b'%', ..]) {
            return Ok(());
        }
        let mut words = Fields::words(line);
        let mut next =
            |name: &str| words.next().ok_or_else(|| format!("the line {} ends before its {name}", shown(line)));
        if !banner.is_array {
            let row = parse_index(next("row")?, "row", rows)?;
            let col = if banner.is_vector { 0 } else { parse_index(next("column")?, "column", cols)? };
            entries.push_position(row, col);
        }
        let parts: &[&str] = match self.form {
            ValueForm::Nothing => &[],
            ValueForm::Double | ValueForm::Real => &["value"],
            ValueForm::Complex => &["value", "imaginary part"],
        };
        for name in parts {
            let word = next(name)?;
            if (self.push)(word, entries).is_none() {
                return Err(format!("the {name} {} is not a number that {} holds", shown(word), ty.part()).into());
            }
        }
        match words.next() {
            Some(extra) if !extra.starts_with(b"%") => {
                Err(format!("the line has {} after its entry, which the banner does not allow", shown(extra)).into())
            }
            _ => Ok(()),
        }
    }
}

/// Parses an index in `1..=limit`, and returns it counted from zero.
fn parse_index(word: &[u8], name: &str, limit: u64) -> Result<u64, String> {
    match number::<u64>(word) {
        Some(index) if (1..=limit).contains(&index) => Ok(index - 1),
        Some(0) => Err(format!("{name} 0 is outside 1..={limit}; is the file zero-based?")),
        _ => Err(format!("{name} {} is outside 1..={limit}", shown(word))),
    }
}
