//! Keeps a label in a CSV file from being run as a spreadsheet's formula, and gives the label back when the file is read.

use std::borrow::Cow;

/// A label as it is written to CSV. One that a spreadsheet would run as a formula gets an apostrophe before it, and so
/// does one that begins with an apostrophe, so that removing one always gives the label back.
pub fn guarded(label: &str) -> Cow<'_, str> {
    if needs_guard(label) { format!("'{label}").into() } else { label.into() }
}

/// Undoes [`guarded`].
pub(super) fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|label| needs_guard(label)).unwrap_or(cell)
}

fn needs_guard(label: &str) -> bool {
    label.trim_start().starts_with(['=', '+', '-', '@', '\'']) && label.parse::<i128>().is_err()
}

/// Whether a header is that of a table that maskmul writes. In any other, an apostrophe is part of its label.
pub(super) fn is_own_header(names: &[String]) -> bool {
    match names {
        [first, second, ..] => {
            matches!((&first[..], &second[..]), ("source", "target") | ("row", "column") | ("vertex", _))
        }
        _ => false,
    }
}
