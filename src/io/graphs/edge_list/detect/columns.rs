//! Chooses the columns of the source, the target and the weight.

use super::{USE_COLUMNS, ambiguous, counts_rows, names};
use crate::Result;
use crate::io::graphs::edge_list::weight::dictionary_weight;
use crate::io::graphs::sample::{Row, is_missing, is_number};
use crate::io::text::{Fault, Text};
use crate::io::{Column, Columns};

/// A first column that counts this many rows is more likely an index than the vertices of a ring or a tree.
const MIN_COUNTED_ROWS: usize = 12;

/// The names of a table's columns, which may be none, and its first rows, of which there is at least one.
pub(super) struct Table<'a> {
    pub(super) text: &'a Text<'a>,
    pub(super) names: &'a [String],
    pub(super) body: &'a [Row<'a>],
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

    /// The source, the target and the weight that the caller asked for.
    pub(super) fn asked(&self, columns: &Columns) -> Result<(usize, usize, Option<usize>)> {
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
        Ok((place(&columns.source)?, place(&columns.target)?, columns.weight.as_ref().map(place).transpose()?))
    }

    /// The columns named for the source and the target, or else the first two that are not named for something else.
    pub(super) fn ends(&self) -> Result<(usize, usize)> {
        if let Some(ends) = names::ends(self.names) {
            return Ok(ends);
        }
        let is_other = |name: &String| {
            names::is_index(name) || names::is_time(name) || names::is_weight(name) || names::is_weight_synonym(name)
        };
        let is_used = |column: &usize| self.any_row(*column, |field| !field.is_empty());
        let used: Vec<usize> = (0..self.width()).filter(is_used).collect();
        let free: Vec<usize> =
            used.iter().copied().filter(|&column| !self.names.get(column).is_some_and(is_other)).collect();
        let (source, target, third) = match (&free[..], &used[..]) {
            ([source, target, rest @ ..], _) | (_, [source, target, rest @ ..]) => (*source, *target, rest.first()),
            _ => return Ok((0, 1)),
        };
        let Some(&third) = third else { return Ok((source, target)) };

        let share_ids =
            |first: usize, second: usize| self.any_row(first, |id| self.any_row(second, |other| other == id));
        let is_whole = |field: &str| field.parse::<u64>().is_ok();
        let has_enough_rows = self.body.len() >= MIN_COUNTED_ROWS || self.name(source).eq_ignore_ascii_case("id");
        let follows_source = |row: &Row<'_>| {
            row.field(target).parse::<u64>().ok() == row.field(source).parse::<u64>().ok().map(|id| id + 1)
        };
        let cause = if has_enough_rows
            && counts_rows(self.body, source)
            && !self.body.iter().take(2).all(follows_source)
            && (share_ids(target, third) || self.name(source).eq_ignore_ascii_case("id"))
            && self.body.iter().all(|row| is_whole(row.field(target)) == is_whole(row.field(third)))
        {
            "begins a column that counts the rows, which could be an index or the sources"
        } else if !self.any_row(third, is_number) && share_ids(source, third) && !share_ids(source, target) {
            "could have its target in the third column, or labels that need quotes around them"
        } else {
            return Ok((source, target));
        };
        Err(ambiguous(self.text, &self.body[0], cause, USE_COLUMNS))
    }

    /// The column named `weight`, or else the only one with a like name, or else the only other one with numbers that is
    /// not named for a time or a key. Without a header, it is the one after the target.
    pub(super) fn weight(&self, source: usize, target: usize) -> Result<Option<usize>> {
        let has_weights = |column: &usize| {
            let has_digit = |field: &str| !field.starts_with('{') && field.contains(|c: char| c.is_ascii_digit());
            self.any_row(*column, |field| has_digit(field) || dictionary_weight(field.as_bytes()).is_some())
        };
        let others = || (0..self.width()).filter(|column| ![source, target].contains(column));
        if self.names.is_empty() {
            let next = others().find(|&column| column > target && self.any_row(column, |field| !field.is_empty()));
            return Ok(next.filter(has_weights));
        }
        let named = |test: fn(&str) -> bool| others().filter(move |&column| test(self.name(column)));
        let is_numeric = |column: &usize| {
            let numbers = self.body.iter().filter(|row| is_number(row.field(*column))).count();
            let words = self.body.iter().filter(|row| !is_missing(row.field(*column))).count() - numbers;
            numbers > words
        };
        let is_after_index = |column: &usize| *column > source.min(target) || !names::is_index(self.name(*column));
        let unexplained = named(|name| !names::is_time(name) && !names::is_key(name)).filter(is_after_index);
        let ranks: [Vec<usize>; 3] = [
            named(names::is_weight).collect(),
            named(names::is_weight_synonym).filter(has_weights).collect(),
            unexplained.filter(is_numeric).collect(),
        ];
        match ranks.iter().find(|columns| !columns.is_empty()).map(Vec::as_slice) {
            None => Ok(None),
            Some(&[only]) => Ok(Some(only)),
            Some(several) => {
                let names: Vec<&str> = several.iter().map(|&column| self.name(column)).collect();
                let cause = format!("any of the columns {names:?} could be the weight");
                Err(self.text.fault_at(self.body[0].line.number, Fault::Ambiguous { cause, advice: USE_COLUMNS }))
            }
        }
    }
}
