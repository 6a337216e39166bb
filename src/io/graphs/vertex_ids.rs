//! Turns the fields that name vertices into numbers: an id into itself, and a label into its place in a list.

use super::sample::{is_missing, is_number};
use crate::io::EdgeRules;
use crate::io::collect::Entries;
use crate::io::text::{Fault, number, shown, unquoted};
use crate::named::Labels;

/// How the vertices of a file are read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum IdKind {
    /// Whole numbers in any spelling, for a caller that cannot use labels.
    Indices,
    /// Whole numbers, but no [code](is_code), which could only be kept apart as a label.
    Ids,
    Labels,
}

impl IdKind {
    /// Decides by some of a file's vertices. A few words among numbers are more likely damage than labels, so they are
    /// left to be reported on their lines.
    pub(super) fn of<'a>(fields: impl Iterator<Item = &'a str>, rules: &EdgeRules) -> Self {
        /// There are labels if more than one field in this many is a word.
        const FIELDS_PER_WORD: usize = 8;
        if rules.indices {
            return Self::Indices;
        }
        let fields: Vec<&str> = fields.collect();
        let words = fields.iter().filter(|field| !is_number(field) && !is_missing(field)).count();
        let has_code = fields.iter().any(|field| is_number(field) && is_code(field.as_bytes()));
        if rules.labels || has_code || FIELDS_PER_WORD * words > fields.len() { Self::Labels } else { Self::Ids }
    }

    /// The id in a field, or the place in `labels` to which its label is added.
    #[inline]
    pub(super) fn parse(self, field: &[u8], labels: &mut BlockLabels) -> Result<u64, Fault> {
        if self == Self::Labels {
            return labels.push(field);
        }
        let field = unquoted(field).trim_ascii();
        match number(field) {
            Some(id) if self == Self::Indices || !is_code(field) => Ok(id),
            _ => Err(self.refusal(field)),
        }
    }

    #[cold]
    fn refusal(self, field: &[u8]) -> Fault {
        let cause = format!("the vertex id {} is not a plain whole number from 0 to 2^64-1", shown(field));
        match self {
            Self::Indices => format!("{cause}, as an index must be; only a table such as .csv has names").into(),
            _ => Fault::Ambiguous { cause, advice: "use --labels if the vertices are text" },
        }
    }
}

/// Whether a number would lose something as an id, as `007`, `+1555`, `-5`, `12E3` and one of 30 digits would. R's
/// `1e+05` and NumPy's `5.0e+00` are plain ids.
fn is_code(field: &[u8]) -> bool {
    let has_any = |bytes: &[u8]| field.iter().any(|byte| bytes.contains(byte));
    match field {
        [b'0', b'0'..=b'9', ..] | [b'+', ..] => true,
        [b'-', digits @ ..] => digits.iter().all(u8::is_ascii_digit),
        _ if has_any(b"eE") => !has_any(b".+"),
        _ => field.len() > 19 && !has_any(b".") && number::<u64>(field).is_none(),
    }
}

/// The labels of one block of text, as they came, repeats and all.
#[derive(Default)]
pub(super) struct BlockLabels {
    text: String,
    /// Where each label ends in `text`.
    ends: Vec<usize>,
}

impl BlockLabels {
    /// Adds the label in a field, and returns its place.
    pub(super) fn push(&mut self, field: &[u8]) -> Result<u64, Fault> {
        let inner = unquoted(field);
        let Ok(label) = str::from_utf8(inner) else {
            return Err(format!("the label {} is not UTF-8; save the file as that", shown(inner)).into());
        };
        if inner.len() < field.len() && label.contains('"') {
            self.text.push_str(&label.replace("\"\"", "\""));
        } else {
            self.text.push_str(label);
        }
        self.ends.push(self.text.len());
        Ok(self.ends.len() as u64 - 1)
    }

    /// Replaces the last label by the end of it that `change` returns.
    pub(super) fn change_last(&mut self, change: fn(&str) -> &str) {
        self.ends.pop();
        let start = self.ends.last().copied().unwrap_or(0);
        let kept = change(&self.text[start..]).len();
        self.text.drain(start..self.text.len() - kept);
        self.ends.push(self.text.len());
    }

    /// Adds these labels to those of the file, and replaces the places in `entries` by the file's. The block is left
    /// without labels.
    pub(super) fn merge_into(&mut self, labels: &mut Labels, entries: &mut Entries) {
        let mut start = 0;
        let mut places = Vec::with_capacity(self.ends.len());
        for end in self.ends.drain(..) {
            places.push(labels.insert(&self.text[start..end]));
            start = end;
        }
        self.text.clear();
        for place in entries.rows.iter_mut().chain(&mut entries.cols) {
            *place = places[*place as usize];
        }
    }
}
