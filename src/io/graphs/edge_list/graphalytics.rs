//! The files that LDBC Graphalytics keeps beside its list of edges, `name.e`: the vertices in `name.v`, and in
//! `name.properties` whether the graph is directed.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::Result;
use crate::io::graphs::sample::is_surely_a_row;
use crate::io::text::{Cursor, Fault, Fields, LineParser, number, shown};
use crate::io::{extension, input};

/// The ids in a `.v` file.
pub(super) struct VertexFile {
    pub(super) path: PathBuf,
    /// In ascending order, each once.
    ids: Vec<u64>,
    /// The ids as a set, or `None` if they are consecutive.
    scattered: Option<HashSet<u64, foldhash::fast::RandomState>>,
}

/// The path of an edge file with `ending` in place of its `e` and any compression.
fn sibling(edge_file: &Path, ending: &str) -> Option<PathBuf> {
    match extension(edge_file).as_str() {
        "e" => Some(edge_file.with_extension(ending)),
        "e.gz" | "e.zst" => Some(edge_file.with_extension("").with_extension(ending)),
        _ => None,
    }
}

/// Whether the graph is directed, if a properties file has a line such as `graph.name.directed = true`.
pub(super) fn stated_direction(edge_file: &Path) -> Option<bool> {
    let properties = std::fs::read_to_string(sibling(edge_file, "properties")?).ok()?;
    let mut settings = properties.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once('='));
    let (_, value) = settings.find(|(key, _)| key.trim().ends_with(".directed"))?;
    value.trim().parse().ok()
}

impl VertexFile {
    /// Reads the vertex file beside an edge file, if there is one.
    pub(super) fn beside(edge_file: &Path) -> Result<Option<Self>> {
        let mut candidates = ["v", "v.gz", "v.zst"].into_iter().filter_map(|ending| sibling(edge_file, ending));
        let Some(path) = candidates.find(|path| path.is_file()) else { return Ok(None) };
        let mut ids = Vec::new();
        input::open_text(&path)?.parse_rest(&VertexLines, |block| {
            ids.append(block);
            Ok(())
        })?;
        ids.sort_unstable();
        ids.dedup();
        let are_consecutive = ids.windows(2).all(|pair| pair[0] + 1 == pair[1]);
        let scattered = (!are_consecutive).then(|| ids.iter().copied().collect());
        Ok(Some(Self { path, ids, scattered }))
    }

    #[inline]
    pub(super) fn has(&self, id: u64) -> bool {
        match &self.scattered {
            Some(ids) => ids.contains(&id),
            None => self.ids.first().is_some_and(|first| id.wrapping_sub(*first) < self.ids.len() as u64),
        }
    }

    pub(super) fn into_ids(self) -> Vec<u64> {
        self.ids
    }
}

/// Each line begins with an id. The properties that may follow are passed over.
struct VertexLines;

impl LineParser for VertexLines {
    type Chunk = Vec<u64>;

    fn parse_plain(&self, cursor: &mut Cursor<'_>, ids: &mut Vec<u64>) -> Option<()> {
        let id = cursor.whole()?;
        cursor.line_end()?;
        ids.push(id);
        Some(())
    }

    fn parse_line(&self, line: &[u8], ids: &mut Vec<u64>) -> Result<(), Fault> {
        if is_surely_a_row(line) {
            let id = Fields::words(line).next().and_then(number);
            ids.push(id.ok_or_else(|| format!("the line {} does not begin with a vertex id", shown(line)))?);
        }
        Ok(())
    }
}
