//! The count of what was dropped or merged to make a graph.

use std::fmt::{self, Display};

/// What was dropped or merged to make a graph's adjacency matrix. It prints as one line, which is empty if nothing was.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cleaning {
    /// Self-loops that were dropped. PageRank and shortest paths still see them.
    pub loops: u64,
    /// Listed edges that repeated another, or in an undirected graph its reverse.
    pub repeats: u64,
    /// Entries `(i, j)` of a matrix that had no entry at `(j, i)`, and are now undirected edges.
    pub one_way: u64,
}

impl Display for Cleaning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counted = |count: u64, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let mut parts = Vec::new();
        if self.loops > 0 {
            parts.push(format!("dropped {}", counted(self.loops, "self-loop")));
        }
        if self.repeats > 0 {
            parts.push(format!("merged {}", counted(self.repeats, "repeated edge")));
        }
        if self.one_way > 0 {
            parts.push(format!("took {} both ways", counted(self.one_way, "one-way edge")));
        }
        f.write_str(&parts.join(", "))
    }
}
