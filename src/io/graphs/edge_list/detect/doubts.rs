//! Doubts about a layout that only the whole file can settle.

use std::collections::HashSet;

use super::{ambiguous, names};
use crate::io::Separator;
use crate::io::graphs::sample::{Row, is_number};
use crate::io::graphs::vertex_ids::IdKind;
use crate::io::graphs::{EdgeLayout, EdgeList};
use crate::io::text::Text;
use crate::{Error, Result};

const USE_HEADER: &str = "use --header or --no-header";

/// What a first row that is read as an edge could be instead, with the error for the case that it still could in the end.
pub(in crate::io::graphs) enum Doubt {
    /// The names of the columns, unless it has labels and one of them occurs again.
    Header(Error),
    /// The counts of the vertices and the edges, if this many edges follow.
    Counts(u64, Error),
}

impl Doubt {
    pub(super) fn about_first(text: &Text<'_>, rows: &[Row<'_>], layout: &EdgeLayout) -> Option<Self> {
        let (first, others) = rows.split_first().filter(|(_, others)| !others.is_empty())?;
        if layout.ids == IdKind::Labels {
            // Programs that put spaces between labels write no header.
            let could_be_names = layout.separator != Separator::Blanks && first.filled().all(could_be_a_name);
            let error = ambiguous(text, first, "could be a header, since neither label occurs again", USE_HEADER);
            return (could_be_names || first.counts_up()).then_some(Self::Header(error));
        }
        // pandas numbers columns that have no names, and writes every value of a column of floats with a point.
        let has_floats_below = others.len() > 2 && others.iter().all(|row| row.field(2).contains('.'));
        if first.counts_up() && has_floats_below && layout.separator != Separator::Blanks {
            return Some(Self::Header(ambiguous(text, first, "could be the header that pandas writes", USE_HEADER)));
        }
        let whole = |row: &Row<'_>, column| row.field(column).parse::<u64>().ok();
        let vertices = whole(first, 0)?;
        let edges = match whole(first, 1)? {
            // Matrix Market's size line gives the number of vertices twice.
            second if second == vertices => whole(first, 2).unwrap_or(second),
            second => second,
        };
        let has_room_for_all = others.iter().all(|row| whole(row, 0).max(whole(row, 1)) <= Some(vertices));
        let error = ambiguous(text, first, "could be an edge, or count the vertices and the edges", USE_HEADER);
        (has_room_for_all && vertices > 3 && edges > 2).then_some(Self::Counts(edges, error))
    }

    /// Fails if the doubt remains after reading this many `rows`.
    pub(in crate::io::graphs) fn settle(self, rows: u64, first_labels_recur: bool) -> Result<()> {
        match self {
            Self::Header(error) if !first_labels_recur => Err(error),
            Self::Counts(edges, error) if edges == rows - 1 => Err(error),
            _ => Ok(()),
        }
    }
}

/// A column's name is seldom a number, a code or an address.
fn could_be_a_name(field: &str) -> bool {
    !is_number(field) && field.matches(char::is_numeric).count() < 2 && !field.contains(['@', '/', ':', '#'])
}

/// Fails if a list's columns are named for users and items, and a graph would make one vertex of a user and an item.
pub(in crate::io::graphs) fn refuse_mixed_ids(list: &EdgeList) -> Result<()> {
    let Some(layout) = &list.layout else { return Ok(()) };
    let source = layout.name_of(layout.source).unwrap_or_default();
    let target = layout.name_of(layout.target).unwrap_or_default();
    if list.bipartite || layout.is_stated() || !names::are_two_kinds(source, target) {
        return Ok(());
    }
    let sources: HashSet<u64, foldhash::fast::RandomState> = list.sources.iter().copied().collect();
    if !list.targets.iter().any(|id| sources.contains(id)) {
        return Ok(());
    }
    Err(Error::Ambiguous {
        path: Default::default(),
        line: layout.first_line,
        cause: format!("the columns {source:?} and {target:?} share ids, but seem to count different things"),
        advice: "use --bipartite to keep them apart, or name them with --columns if an id is one vertex in both",
    })
}
