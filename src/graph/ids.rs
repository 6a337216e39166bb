//! A graph's own names for its vertices, and the rows that stand for them.

use std::borrow::Cow;
use std::fmt::{self, Display};

use indexmap::IndexSet;
use rayon::prelude::*;

use crate::{Error, Result};

/// A vertex as its user knows it. A label that spells a number finds the vertex with that id, and the reverse.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Vertex<'a> {
    /// A number.
    Id(u64),
    /// Any text.
    Label(Cow<'a, str>),
}

impl From<u64> for Vertex<'_> {
    fn from(id: u64) -> Self {
        Self::Id(id)
    }
}

impl<'a> From<&'a str> for Vertex<'a> {
    fn from(label: &'a str) -> Self {
        Self::Label(label.into())
    }
}

impl From<String> for Vertex<'_> {
    fn from(label: String) -> Self {
        Self::Label(label.into())
    }
}

impl Display for Vertex<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => id.fmt(f),
            Self::Label(label) => label.fmt(f),
        }
    }
}

pub(super) enum Names {
    /// Consecutive ids.
    Range(std::ops::Range<u64>),
    Ascending(Vec<u64>),
    Labels(IndexSet<String>),
}

pub(super) struct Ids {
    pub(super) names: Names,
    /// Vertices of a hypersparse matrix that have no edge, and are too many to be given rows.
    pub(super) unlisted: u64,
}

impl Ids {
    pub(super) fn len(&self) -> u64 {
        match &self.names {
            Names::Range(ids) => ids.end - ids.start,
            Names::Ascending(ids) => ids.len() as u64,
            Names::Labels(labels) => labels.len() as u64,
        }
    }

    pub(super) fn vertex(&self, row: u64) -> Vertex<'_> {
        match &self.names {
            Names::Range(ids) => (ids.start + row).into(),
            Names::Ascending(ids) => ids[row as usize].into(),
            Names::Labels(labels) => labels[row as usize].as_str().into(),
        }
    }

    pub(super) fn row(&self, vertex: Vertex<'_>) -> Result<u64> {
        let id = || if let Vertex::Id(id) = vertex { Some(id) } else { vertex.to_string().trim().parse().ok() };
        let row = match &self.names {
            Names::Range(ids) => id().filter(|id| ids.contains(id)).map(|id| id - ids.start),
            Names::Ascending(ids) => id().and_then(|id| ids.binary_search(&id).ok()).map(|row| row as u64),
            Names::Labels(labels) => labels.get_index_of(&vertex.to_string()).map(|row| row as u64),
        };
        row.ok_or_else(|| {
            let known = match (&self.names, self.len()) {
                (_, 0) => "the graph is empty".into(),
                (Names::Labels(labels), _) => format!("its vertices have labels, such as {:?}", labels[0]),
                (_, len) => format!("its ids lie from {} to {}", self.vertex(0), self.vertex(len - 1)),
            };
            let or_isolated = if self.unlisted > 0 { ", or has no edge" } else { "" };
            Error::Invalid(format!("vertex {:?} is not in the graph{or_isolated}; {known}", vertex.to_string()))
        })
    }
}

/// Replaces ids by their places among the distinct ones, which are returned in ascending order.
pub(crate) fn renumber(ends: &mut [Vec<u64>; 2]) -> Vec<u64> {
    let (highest, count) = (ends.iter().flatten().copied().max().unwrap_or(0), 2 * ends[0].len() as u64);
    if highest < count.min(u32::MAX.into()) {
        let mut rows = vec![0_u32; highest as usize + 1];
        ends.iter().flatten().for_each(|&id| rows[id as usize] = 1);
        let ids: Vec<u64> = (0..=highest).filter(|&id| rows[id as usize] == 1).collect();
        ids.iter().zip(0..).for_each(|(&id, row)| rows[id as usize] = row);
        ends.iter_mut().for_each(|list| list.par_iter_mut().for_each(|id| *id = rows[*id as usize].into()));
        return ids;
    }
    let mut ids = ends.concat();
    ids.par_sort_unstable();
    ids.dedup();
    ids.shrink_to_fit();
    ends.iter_mut()
        .for_each(|list| list.par_iter_mut().for_each(|end| *end = ids.partition_point(|id| id < end) as u64));
    ids
}
