//! What an edge list states about itself, in the comments at its top or in the files beside it.

use super::graphalytics::{self, VertexFile};
use crate::Result;
use crate::io::graphs::sample::{LineKind, Sample};
use crate::io::text::{Fault, Line, Text};
use crate::io::{Columns, EdgeRules};

/// KONECT's words for what the third column means.
const KONECT_WEIGHTS: [&str; 10] = [
    "unweighted",
    "positive",
    "posweighted",
    "signed",
    "weighted",
    "multiunweighted",
    "multiposweighted",
    "multisigned",
    "multiweighted",
    "dynamic",
];

#[derive(Default)]
pub(super) struct Statements {
    pub(super) directed: Option<bool>,
    pub(super) bipartite: bool,
    pub(super) vertices: Option<VertexFile>,
    konect: Option<Konect>,
}

/// A KONECT file begins `% sym|asym|bip weights`, and then perhaps `% edges vertices vertices`. Its columns are the
/// source, the target, and then perhaps a weight and a time.
struct Konect {
    line: u64,
    weights: String,
    edges: Option<u64>,
}

impl Statements {
    pub(super) fn of(text: &Text<'_>, rules: &EdgeRules) -> Result<Self> {
        let mut statements = Self::default();
        for line in text.buffered().take_while(|line| LineKind::of(line.text) != LineKind::Row) {
            statements.read_comment(line);
        }
        if !rules.labels {
            statements.vertices = VertexFile::beside(text.path)?;
        }
        statements.directed = statements.directed.or(graphalytics::stated_direction(text.path));
        Ok(statements)
    }

    fn read_comment(&mut self, line: Line<'_>) {
        let comment = String::from_utf8_lossy(line.text.trim_ascii()).to_lowercase();
        let Some((mark, rest)) = comment.split_at_checked(1) else { return };
        let words: Vec<&str> = rest.split([' ', '\t', ':']).filter(|word| !word.is_empty()).collect();
        match (mark, &words[..], &mut self.konect) {
            // These are SNAP's words.
            ("#", ["directed", "graph", ..], _) => self.directed = Some(true),
            ("#", ["undirected", "graph", ..], _) => self.directed = Some(false),
            ("%", [structure @ ("sym" | "asym" | "bip"), weights @ ..], None) => {
                let weights = match weights {
                    [] => "weighted",
                    [weights] if KONECT_WEIGHTS.contains(weights) => weights,
                    _ => return,
                };
                self.directed = Some(*structure == "asym");
                self.bipartite = *structure == "bip";
                self.konect = Some(Konect { line: line.number, weights: weights.into(), edges: None });
            }
            ("%", [edges, _, _], Some(konect)) if line.number == konect.line + 1 => konect.edges = edges.parse().ok(),
            _ => {}
        }
    }

    /// The caller's rules, with what KONECT's format settles added to them.
    pub(super) fn completed(&self, rules: &EdgeRules, text: &Text<'_>) -> Result<EdgeRules> {
        let mut rules = rules.clone();
        let Some(konect) = self.konect.as_ref().filter(|_| rules.columns.is_none()) else { return Ok(rules) };
        if konect.weights == "dynamic" {
            let cause = "this KONECT file lists edges as they come and go, so it is not one graph".into();
            let advice = "--columns 1,2 takes every edge that was ever there";
            return Err(text.fault_at(konect.line, Fault::Ambiguous { cause, advice }));
        }
        let has_third = Sample::of_sure_rows(text, rules.separator).rows.iter().any(|row| row.fields.len() > 2);
        let is_weighted = has_third && !konect.weights.ends_with("unweighted");
        rules.columns = Some(if is_weighted { Columns::from((0, 1, 2)) } else { Columns::from((0, 1)) });
        Ok(rules)
    }

    /// Fails if a KONECT file has been cut short. Where edges may repeat, one line can stand for several.
    pub(super) fn check_edge_count(&self, found: u64, text: &Text<'_>) -> Result<()> {
        let Some(Konect { line, weights, edges: Some(declared) }) = &self.konect else { return Ok(()) };
        let has_line_for_each_edge = ["unweighted", "posweighted", "signed", "weighted"].contains(&weights.as_str());
        if has_line_for_each_edge && found < *declared {
            return Err(text.fault_at(line + 1, format!("{declared} edges declared, {found} found")));
        }
        Ok(())
    }
}
