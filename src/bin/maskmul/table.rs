//! CSV output.

use std::io::Write;
use std::path::Path;

use maskmul::graph::Vertex;
use maskmul::{Result, io};
use rayon::prelude::*;
use serde::{Serialize, Serializer};

/// Rows that are turned into text side by side.
const ROUND_ROWS: usize = 1 << 16;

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

fn text_of(rows: &[impl Serialize]) -> std::io::Result<Vec<u8>> {
    let mut table = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
    rows.iter().try_for_each(|row| table.serialize(row))?;
    table.into_inner().map_err(|failure| failure.into_error())
}

/// Writes the rows under a header, if there is a path to write them to.
pub fn write_table<Rows: Iterator<Item: Serialize + Sync>>(
    path: Option<&Path>,
    header: &[&str],
    rows: impl FnOnce() -> Result<Rows>,
) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    let mut rows = rows()?.fuse();
    let write = |file: &mut dyn Write| {
        // While one round becomes text, the last is written and the next is listed.
        let (mut texts, mut round, mut next) = (vec![text_of(&[header])], Vec::new(), Vec::new());
        while !texts.is_empty() || !round.is_empty() {
            let ready = std::mem::take(&mut texts);
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| texts.par_extend(round.par_chunks(ROUND_ROWS / 32).map(text_of)));
                next.clear();
                next.extend(rows.by_ref().take(ROUND_ROWS));
                ready.into_iter().try_for_each(|text| file.write_all(&text?))
            })?;
            std::mem::swap(&mut round, &mut next);
        }
        file.flush()
    };
    io::write_atomically(path, write)
}
