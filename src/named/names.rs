//! Users' own names for rows, columns and vertices, and the indices that stand for them.

use std::borrow::Cow;
use std::fmt::{self, Debug, Display};
use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexSet;
use rayon::prelude::*;

/// A row, a column or a vertex as its user knows it. A label that spells a number finds the one with that id, and the
/// reverse.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Name<'a> {
    /// A number.
    Id(u64),
    /// Any text.
    Label(Cow<'a, str>),
}

impl Name<'_> {
    /// The id, or the number whose plain spelling the label is. `007` is not the spelling of 7.
    fn id(&self) -> Option<u64> {
        match self {
            Self::Id(id) => Some(*id),
            Self::Label(label) if label.len() > 1 && label.starts_with(['0', '+']) => None,
            Self::Label(label) => label.parse().ok(),
        }
    }
}

impl From<u64> for Name<'_> {
    fn from(id: u64) -> Self {
        Self::Id(id)
    }
}

impl<'a> From<&'a str> for Name<'a> {
    fn from(label: &'a str) -> Self {
        Self::Label(label.into())
    }
}

impl From<String> for Name<'_> {
    fn from(label: String) -> Self {
        Self::Label(label.into())
    }
}

impl Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => Display::fmt(id, f),
            Self::Label(label) => Display::fmt(label, f),
        }
    }
}

/// Distinct labels, in the order in which they first appeared.
#[derive(Default)]
pub(crate) struct Labels(IndexSet<String, foldhash::fast::RandomState>);

impl Labels {
    pub(crate) fn len(&self) -> u64 {
        self.0.len() as u64
    }

    /// The index of a label, which is added if it is new.
    pub(crate) fn insert(&mut self, label: &str) -> u64 {
        let known = self.0.get_index_of(label);
        known.unwrap_or_else(|| self.0.insert_full(label.into()).0) as u64
    }
}

impl FromIterator<String> for Labels {
    fn from_iter<List: IntoIterator<Item = String>>(labels: List) -> Self {
        Self(labels.into_iter().collect())
    }
}

impl From<Labels> for Vec<String> {
    fn from(labels: Labels) -> Self {
        labels.0.into_iter().collect()
    }
}

/// The names of the indices along one axis. Cloning copies nothing.
#[derive(Clone)]
pub struct Names(pub(super) Kind);

#[derive(Clone)]
pub(super) enum Kind {
    /// An axis that has no names, only a stated length. The range is the numbers that its file gives the indices.
    Positions(Range<u64>),
    /// Each id below this length is its own index. Larger ids just do not occur.
    OwnIds(u64),
    /// Ascending ids.
    Ids(Arc<Vec<u64>>),
    Labels(Arc<Labels>),
}

impl Names {
    /// An axis with no names of its own, whose indices are numbered by this range. It is matched by position.
    pub fn positions(numbers: Range<u64>) -> Self {
        Self(Kind::Positions(numbers))
    }

    /// An axis on which each id below `len` is its own index.
    pub fn own_ids(len: u64) -> Self {
        Self(Kind::OwnIds(len))
    }

    /// The ids must ascend.
    pub(crate) fn ascending(ids: Vec<u64>) -> Self {
        Self(Kind::Ids(Arc::new(ids)))
    }

    /// An axis with these labels, in order. A label that repeats counts once.
    pub fn labels(labels: impl IntoIterator<Item: Into<String>>) -> Self {
        labels.into_iter().map(Into::into).collect::<Labels>().into()
    }

    /// The number of names.
    pub fn len(&self) -> u64 {
        match &self.0 {
            Kind::Positions(numbers) => numbers.end.saturating_sub(numbers.start),
            Kind::OwnIds(len) => *len,
            Kind::Ids(ids) => ids.len() as u64,
            Kind::Labels(labels) => labels.len(),
        }
    }

    /// Whether there are no names.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the names are a list, which a matrix without them would lose, rather than a count from 0 or 1.
    pub fn are_listed(&self) -> bool {
        matches!(self.0, Kind::Ids(_) | Kind::Labels(_))
    }

    /// The name of an index, if the axis is that long.
    pub fn get(&self, index: u64) -> Option<Name<'_>> {
        (index < self.len()).then(|| self.name(index))
    }

    /// The name of an index that is known to be on the axis.
    pub(crate) fn name(&self, index: u64) -> Name<'_> {
        match &self.0 {
            Kind::Positions(numbers) => Name::Id(numbers.start + index),
            Kind::OwnIds(_) => Name::Id(index),
            Kind::Ids(ids) => Name::Id(ids[index as usize]),
            Kind::Labels(labels) => labels.0[index as usize].as_str().into(),
        }
    }

    /// The index that has this name, if one does.
    pub fn index_of(&self, name: &Name<'_>) -> Option<u64> {
        match (&self.0, name) {
            (Kind::Positions(numbers), _) => name.id().filter(|id| numbers.contains(id)).map(|id| id - numbers.start),
            (Kind::OwnIds(len), _) => name.id().filter(|id| id < len),
            (Kind::Ids(ids), _) => Some(ids.binary_search(&name.id()?).ok()? as u64),
            (Kind::Labels(labels), Name::Label(label)) => Some(labels.0.get_index_of(label.as_ref())? as u64),
            (Kind::Labels(labels), Name::Id(id)) => Some(labels.0.get_index_of(&id.to_string())? as u64),
        }
    }

    /// The names of some indices of an axis with labels or ids. The indices must ascend.
    pub(crate) fn select(&self, indices: &[u64]) -> Self {
        let names = indices.iter().map(|&index| self.name(index));
        match self.0 {
            Kind::Labels(_) => Self::labels(names.map(|name| name.to_string())),
            _ => Self::ascending(names.filter_map(|name| name.id()).collect()),
        }
    }
}

impl From<Labels> for Names {
    fn from(labels: Labels) -> Self {
        Self(Kind::Labels(Arc::new(labels)))
    }
}

impl Debug for Names {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.get(0) {
            Some(first) => write!(f, "Names({}, from {first})", self.len()),
            None => f.write_str("Names(0)"),
        }
    }
}

/// Replaces the ids in some lists by their places among the distinct ones, which are returned in ascending order.
pub(crate) fn renumber(lists: &mut [&mut [u64]]) -> Vec<u64> {
    let all_ids = || lists.iter().flat_map(|list| list.iter().copied());
    let max_id = all_ids().max().unwrap_or(0);
    let listed: usize = lists.iter().map(|list| list.len()).sum();

    // Where a table with a place for every id is no larger than the lists, it spares the sort and the searches.
    if max_id < listed.min(u32::MAX as usize) as u64 {
        let mut places = vec![0_u32; max_id as usize + 1];
        all_ids().for_each(|id| places[id as usize] = 1);
        let ids: Vec<u64> = (0..=max_id).filter(|&id| places[id as usize] == 1).collect();
        for (&id, place) in ids.iter().zip(0..) {
            places[id as usize] = place;
        }
        for list in lists {
            list.par_iter_mut().for_each(|id| *id = places[*id as usize].into());
        }
        return ids;
    }

    let mut ids = Vec::with_capacity(listed);
    ids.extend(all_ids());
    ids.par_sort_unstable();
    ids.dedup();
    ids.shrink_to_fit();
    for list in lists {
        list.par_iter_mut().for_each(|id| *id = ids.partition_point(|other| other < id) as u64);
    }
    ids
}
