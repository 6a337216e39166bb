//! Tables of results, as CSV or as JSON Lines.

use std::io::Write;
use std::path::Path;

use maskmul::algebra::{Number, Numeric, Type};
use maskmul::named::Name;
use maskmul::{Result, io};
use rayon::prelude::*;

/// Rows that are turned into text side by side, and how many of them go to a thread at a time.
const ROUND_ROWS: usize = 1 << 16;
const TASK_ROWS: usize = 1 << 11;

/// A name or a value in a table.
pub enum Cell<'a> {
    Name(Name<'a>),
    /// A value, with the type that it had.
    Value(Number, Type),
}

impl Cell<'_> {
    pub fn value<T: Numeric>(value: T) -> Self {
        Self::Value(value.to_number(), T::TYPE)
    }
}

impl<'a> From<Name<'a>> for Cell<'a> {
    fn from(name: Name<'a>) -> Self {
        Self::Name(name)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum TableFormat {
    Csv,
    /// A JSON object on each line.
    JsonLines,
}

impl TableFormat {
    fn of_name(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "csv" => Some(Self::Csv),
            "jsonl" | "ndjson" => Some(Self::JsonLines),
            _ => None,
        }
    }

    fn text_of<const N: usize>(self, columns: [&str; N], rows: &[[Cell<'_>; N]]) -> String {
        let mut text = String::new();
        for row in rows {
            for (place, (column, cell)) in columns.iter().zip(row).enumerate() {
                match self {
                    Self::Csv if place == 0 => {}
                    Self::Csv => text.push(','),
                    Self::JsonLines => text.extend([if place == 0 { "{\"" } else { ",\"" }, column, "\":"]),
                }
                self.push_cell(cell, &mut text);
            }
            text.push_str(if self == Self::Csv { "\n" } else { "}\n" });
        }
        text
    }

    fn push_cell(self, cell: &Cell<'_>, text: &mut String) {
        match *cell {
            Cell::Name(Name::Label(ref label)) => match self {
                Self::Csv => push_csv_label(label, text),
                Self::JsonLines => text.push_str(&serde_json::Value::from(label.as_ref()).to_string()),
            },
            Cell::Value(Number::Unsigned(truth), Type::Bool) if self == Self::JsonLines => {
                text.push_str(if truth == 0 { "false" } else { "true" });
            }
            Cell::Name(Name::Id(whole)) | Cell::Value(Number::Unsigned(whole), _) => {
                text.push_str(itoa::Buffer::new().format(whole));
            }
            Cell::Value(Number::Signed(whole), _) => text.push_str(itoa::Buffer::new().format(whole)),
            Cell::Value(Number::Float(float), ty) => self.push_float(float, ty, text),
            Cell::Value(Number::Complex(re, im), ty) => {
                let [before, between, after] = match self {
                    Self::Csv => ["(", if im.is_sign_negative() && !im.is_nan() { "" } else { "+" }, "j)"],
                    Self::JsonLines => ["{\"re\":", ",\"im\":", "}"],
                };
                text.push_str(before);
                self.push_float(re, ty.part(), text);
                text.push_str(between);
                self.push_float(im, ty.part(), text);
                text.push_str(after);
            }
        }
    }

    /// Writes the shortest digits that read back to the same value. JSON has no NaN or infinity, so there they are text.
    fn push_float(self, float: f64, ty: Type, text: &mut String) {
        let mut digits = zmij::Buffer::new();
        if self == Self::JsonLines && !float.is_finite() {
            text.extend(["\"", &float.to_string().to_lowercase(), "\""]);
        } else if ty == Type::F32 {
            text.push_str(digits.format(float as f32));
        } else {
            text.push_str(digits.format(float));
        }
    }
}

/// A label is guarded against being run as a formula. It is quoted where CSV needs that, and also where a reader might
/// trim it, or take it for a comment or the start of a bracket.
fn push_csv_label(label: &str, text: &mut String) {
    let label = io::guarded(label);
    let is_plain = !label.contains([',', '"', '\n', '\r'])
        && !label.starts_with(['#', '%', '/', '(', '{'])
        && label.trim().len() == label.len();
    if is_plain {
        text.push_str(&label);
    } else {
        text.extend(["\"", &label.replace('"', "\"\""), "\""]);
    }
}

/// Whether an output's name calls for a table.
pub fn is_table_name(path: &Path) -> bool {
    TableFormat::of_name(path).is_some()
}

/// Writes the rows as JSON Lines if the name of `path` calls for that, and otherwise as CSV under a header. The names of
/// the columns must be plain words.
pub fn write_table<'a, const N: usize>(
    path: &Path,
    columns: [&str; N],
    rows: impl Iterator<Item = [Cell<'a>; N]>,
) -> Result<()> {
    let format = TableFormat::of_name(path).unwrap_or(TableFormat::Csv);
    let mut rows = rows.fuse();
    io::write_atomically(path, |file: &mut dyn Write| {
        if format == TableFormat::Csv {
            writeln!(file, "{}", columns.join(","))?;
        }
        // Three rounds are under way at once: one is written, the next becomes text, and a third is listed.
        let mut to_write: Vec<String> = Vec::new();
        let mut to_format: Vec<_> = rows.by_ref().take(ROUND_ROWS).collect();
        let mut listed = Vec::new();
        while !to_write.is_empty() || !to_format.is_empty() {
            let mut formatted = Vec::new();
            rayon::in_place_scope(|scope| {
                let texts = to_format.par_chunks(TASK_ROWS).map(|rows| format.text_of(columns, rows));
                scope.spawn(|_| formatted.par_extend(texts));
                listed.clear();
                listed.extend(rows.by_ref().take(ROUND_ROWS));
                to_write.iter().try_for_each(|text| file.write_all(text.as_bytes()))
            })?;
            to_write = formatted;
            std::mem::swap(&mut to_format, &mut listed);
        }
        Ok(())
    })
}
