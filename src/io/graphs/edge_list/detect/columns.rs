//! Chooses the columns of the source, the target and the weight.

use super::{USE_COLUMNS, ambiguous, counts_rows, names};
use crate::Result;
use crate::io::graphs::edge_list::rows::parse_direction;
use crate::io::graphs::edge_list::weight::dictionary_weight;
use crate::io::graphs::sample::{Row, is_missing, is_number};
use crate::io::text::{Fault, Text};
use crate::io::{Column, Columns, Separator};

/// A first column that counts the rows is more likely an index than the vertices of a ring or a tree if it counts this
/// many. Where a fourth column leaves room for a weight beside an index, fewer are enough.
const MIN_COUNTED_ROWS: usize = 12;
const MIN_COUNTED_WIDE_ROWS: usize = 4;

/// The names of a table's columns, which may be none, and its first rows, of which there is at least one.
pub(super) struct Table<'a> {
    pub(super) text: &'a Text<'a>,
    pub(super) separator: Separator,
    pub(super) names: &'a [String],
    pub(super) body: &'a [Row<'a>],
}

/// The places of the columns that are read.
pub(super) struct Chosen {
    pub(super) source: usize,
    pub(super) target: usize,
    pub(super) weight: Option<usize>,
}

/// The column with exactly this name, or else with it in another letter case.
pub(super) fn find(names: &[String], wanted: &str) -> Option<usize> {
    let exact = names.iter().position(|name| name == wanted);
    exact.or_else(|| names.iter().position(|name| name.to_lowercase() == wanted.to_lowercase()))
}

impl Table<'_> {
    fn name(&self, column: usize) -> &str {
        self.names.get(column).map_or("", String::as_str)
    }

    fn any_row(&self, column: usize, test: impl Fn(&str) -> bool) -> bool {
        self.body.iter().any(|row| test(row.field(column)))
    }

    fn width(&self) -> usize {
        self.body[0].count.max(self.names.len())
    }

    /// The columns that the caller asked for.
    pub(super) fn asked(&self, columns: &Columns) -> Result<Chosen> {
        let place = |column: &Column| {
            let cause = match column {
                Column::Index(index) if *index < self.width() => return Ok(*index),
                Column::Index(index) => format!("there is no column {}: the rows have {}", index + 1, self.width()),
                Column::Name(name) => match find(self.names, name) {
                    Some(index) => return Ok(index),
                    None if self.names.is_empty() => format!("there is no column {name:?}: no header names it"),
                    None => format!("there is no column {name:?}: the header has {:?}", self.names),
                },
            };
            Err(self.text.fault_at(self.body[0].line.number, cause))
        };
        let weight = columns.weight.as_ref().map(place).transpose()?;
        Ok(Chosen { source: place(&columns.source)?, target: place(&columns.target)?, weight })
    }

    pub(super) fn choose(&self, wants_weight: bool) -> Result<Chosen> {
        let (source, target) = self.ends()?;
        let weight = if wants_weight { self.weight(source, target)? } else { None };
        Ok(Chosen { source, target, weight })
    }

    /// The columns named for the source and the target, or else the first two that are not named for something else.
    fn ends(&self) -> Result<(usize, usize)> {
        let used: Vec<usize> =
            (0..self.width()).filter(|&column| self.any_row(column, |field| !field.is_empty())).collect();
        let is_free = |column: &usize| !self.names.get(*column).is_some_and(|name| names::is_not_a_vertex(name));
        let free: Vec<usize> = used.iter().copied().filter(is_free).collect();
        let candidates = if free.len() < 2 { &used } else { &free };
        let doubt = match (names::ends(self.names), &candidates[..]) {
            (Some((source, _)), _) if names::is_time(self.name(source)) && free.len() >= 2 => {
                "has a start and an end, which could be vertices or times"
            }
            (Some(named), _) => return Ok(named),
            (None, &[first, second, third, ..]) if self.could_be_index(first, second, third) => {
                "begins a column that counts the rows, which could be an index or the sources"
            }
            (None, &[first, second, third, ..]) if self.could_be_target(first, second, third) => {
                "could have its target in the third column, or labels that need quotes around them"
            }
            (None, &[source, target, ..]) => return Ok((source, target)),
            (None, _) => return Ok((0, 1)),
        };
        Err(ambiguous(self.text, &self.body[0], doubt, USE_COLUMNS))
    }

    fn share_ids(&self, first: usize, second: usize) -> bool {
        self.any_row(first, |id| self.any_row(second, |other| other == id))
    }

    /// Whether the first column counts the rows, and the next two could be the vertices.
    fn could_be_index(&self, first: usize, second: usize, third: usize) -> bool {
        let whole = |row: &Row<'_>, column| row.field(column).parse::<u64>().ok();
        let is_path =
            self.body.iter().take(2).all(|row| whole(row, second) == whole(row, first).map(|id| id.wrapping_add(1)));
        let are_alike = self.body.iter().all(|row| whole(row, second).is_some() == whole(row, third).is_some());
        let is_named_id = self.name(first).eq_ignore_ascii_case("id");
        let rows = self.body.len();
        let is_likely = is_named_id
            || (rows >= MIN_COUNTED_ROWS && self.share_ids(second, third))
            || (rows >= MIN_COUNTED_WIDE_ROWS
                && self.names.is_empty()
                && (self.width() > 3 || !self.any_row(second, is_number)));
        counts_rows(self.body, first) && !is_path && are_alike && is_likely
    }

    /// Whether the third column has words and the second has no source. Then the third could be the target, as in
    /// "ann knows bo", or blanks could have split the labels, as in "Ann Lee Bo Chen".
    fn could_be_target(&self, first: usize, second: usize, third: usize) -> bool {
        let has_words = !self.any_row(third, |field| is_number(field) || field.starts_with('{'));
        let could_be_split =
            self.separator == Separator::Blanks && self.names.is_empty() && !self.any_row(second, is_number);
        has_words && !self.share_ids(first, second) && (could_be_split || self.share_ids(first, third))
    }

    /// The column named `weight`, or else the only one with a like name, or else the only other one with numbers that is
    /// not named for a time or a key. Without a header, it is the one after the target.
    fn weight(&self, source: usize, target: usize) -> Result<Option<usize>> {
        let others = || (0..self.width()).filter(|column| ![source, target].contains(column));
        let has_weights = |column: &usize| self.any_row(*column, could_be_weight);
        if self.names.is_empty() {
            let next = others().find(|&column| column > target && self.any_row(column, |field| !field.is_empty()));
            return Ok(next.filter(has_weights));
        }
        let named = |test: fn(&str) -> bool| others().filter(move |&column| test(self.name(column)));
        let mut columns: Vec<usize> = named(names::is_weight).collect();
        if columns.is_empty() {
            columns = named(names::is_weight_synonym).filter(has_weights).collect();
        }
        if columns.is_empty() {
            let is_index = |column: usize| column < source.min(target) && names::is_index(self.name(column));
            let unexplained = named(|name| !names::is_time(name) && !names::is_key(name));
            columns = unexplained.filter(|&column| !is_index(column) && self.is_mostly_numbers(column)).collect();
        }
        if columns.len() > 1 {
            let names: Vec<&str> = columns.iter().map(|&column| self.name(column)).collect();
            let cause = format!("any of the columns {names:?} could be the weight");
            return Err(self.text.fault_at(self.body[0].line.number, Fault::Ambiguous { cause, advice: USE_COLUMNS }));
        }
        Ok(columns.pop())
    }

    /// Gephi's column `Type`, if it is that and not a kind of edge.
    pub(super) fn direction(&self) -> Option<usize> {
        find(self.names, "type")
            .filter(|&column| self.any_row(column, |field| parse_direction(field.as_bytes()).is_some()))
    }

    fn is_mostly_numbers(&self, column: usize) -> bool {
        let present = || self.body.iter().map(|row| row.field(column)).filter(|field| !is_missing(field));
        let numbers = present().filter(|field| is_number(field) || dictionary_weight(field.as_bytes()).is_some());
        2 * numbers.count() > present().count()
    }
}

/// A field with a digit is taken for a weight even if it is damaged, so that the damage is reported.
fn could_be_weight(field: &str) -> bool {
    if field.starts_with('{') {
        dictionary_weight(field.as_bytes()).is_some()
    } else {
        field.contains(|letter: char| letter.is_ascii_digit())
    }
}
