//! CSV output.

use std::path::Path;

use maskmul::graph::Vertex;
use maskmul::{Result, io};
use serde::{Serialize, Serializer};

/// A vertex in a table. A label that a spreadsheet would run as a formula gets an apostrophe before it, and so does one
/// that begins with an apostrophe, so that removing one always gives the label back.
pub struct Cell<'a>(pub Vertex<'a>);

impl Serialize for Cell<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Vertex::Id(id) => out.serialize_u64(*id),
            Vertex::Label(label)
                if label.trim_start().starts_with(['=', '+', '-', '@', '\'']) && label.parse::<i128>().is_err() =>
            {
                out.serialize_str(&format!("'{label}"))
            }
            Vertex::Label(label) => out.serialize_str(label),
        }
    }
}

/// Writes the rows under a header, if there is a path to write them to.
pub fn write_table<Rows: Iterator<Item: Serialize>>(
    path: Option<&Path>,
    header: &[&str],
    rows: impl FnOnce() -> Result<Rows>,
) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    let mut rows = rows()?;
    io::write_atomically(path, |file| {
        let mut table = csv::Writer::from_writer(file);
        table.write_record(header)?;
        rows.try_for_each(|row| table.serialize(row))?;
        table.flush()
    })
}
