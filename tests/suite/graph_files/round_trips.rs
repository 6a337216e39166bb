//! Random graphs are written in each format as other programs write it, and read back.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use maskmul::graph::{Direction, Graph};
use maskmul::io::{EdgeRules, GraphFormat};
use proptest::prelude::*;

use super::read;
use crate::support::{Random, properties};

/// A graph on the vertices from 1 up, without loops. An undirected edge is kept once, from its lower end.
#[derive(Clone, Debug)]
struct Model {
    vertices: u64,
    edges: BTreeMap<(u64, u64), u32>,
    is_directed: bool,
    is_weighted: bool,
}

/// A file, and whether its format has a place for vertices with no edge.
struct Written {
    name: &'static str,
    text: String,
    keeps_isolated: bool,
}

impl Model {
    fn new(vertices: u64, listed: Vec<(u64, u64, u32)>, is_directed: bool, is_weighted: bool) -> Self {
        let mut edges = BTreeMap::new();
        for (from, to, weight) in listed {
            let (from, to) = (from % vertices + 1, to % vertices + 1);
            let ends = if is_directed { (from, to) } else { (from.min(to), from.max(to)) };
            if from != to {
                edges.insert(ends, if is_weighted { weight } else { 1 });
            }
        }
        Self { vertices, edges, is_directed, is_weighted }
    }

    /// Every edge in each direction that it leads.
    fn arcs(&self) -> BTreeMap<(u64, u64), u32> {
        let reversed =
            self.edges.iter().filter(|_| !self.is_directed).map(|(&(from, to), &weight)| ((to, from), weight));
        self.edges.clone().into_iter().chain(reversed).collect()
    }

    /// `head`, and then a line for each edge. `line` gets the weight with `separator` before it, if there are weights.
    fn list(&self, head: String, separator: &str, line: impl Fn(u64, u64, String) -> String) -> String {
        let weight = |weight| if self.is_weighted { format!("{separator}{weight}") } else { String::new() };
        head + &self.edges.iter().map(|(&(from, to), value)| line(from, to, weight(value)) + "\n").collect::<String>()
    }

    /// `head`, and then a line for each vertex with its neighbours in `arcs`.
    fn neighbours(&self, mut text: String, arcs: &BTreeMap<(u64, u64), u32>, start: fn(u64) -> String) -> String {
        for vertex in 1..=self.vertices {
            text += &start(vertex);
            for ((_, to), weight) in arcs.range((vertex, 0)..(vertex + 1, 0)) {
                if self.is_weighted { write!(text, " {to} {weight}") } else { write!(text, " {to}") }.unwrap();
            }
            text.push('\n');
        }
        text
    }

    /// The graph in every format that can hold it.
    fn files(&self) -> Vec<Written> {
        let Self { vertices, is_directed, is_weighted, .. } = *self;
        let edges = self.edges.len();
        let pick = |directed: &'static str, undirected| if is_directed { directed } else { undirected };
        let weights = |weighted: &'static str, unweighted| if is_weighted { weighted } else { unweighted };
        let kind = pick("Directed", "Undirected");
        let with_spaces = |from, to, weight| format!("{from} {to}{weight}");

        let snap = format!("# {kind} graph: g.txt\n# FromNodeId\tToNodeId{}\n", weights("\tWeight", ""));
        let konect = format!("% {} {}\n% {edges} 9 9\n", pick("asym", "sym"), weights("weighted", "unweighted"));
        let gephi = format!("Source,Target,Type,Id,Label{}\n", weights(",Weight", ""));
        let dimacs = format!("c random\np {} {vertices} {edges}\n", pick("sp", "edge"));
        let lists = [
            ("snap.txt", self.list(snap, "\t", |from, to, weight| format!("{from}\t{to}{weight}"))),
            ("out.konect", self.list(konect, " ", with_spaces)),
            ("gephi.csv", self.list(gephi, ",", |from, to, weight| format!("{from},{to},{kind},{to},{weight}"))),
        ];
        let mut files = Vec::from(lists.map(|(name, text)| Written { name, text, keeps_isolated: false }));
        let mut add = |name, text| files.push(Written { name, text, keeps_isolated: true });
        add("g.gr", self.list(dimacs, " ", |from, to, weight| format!("{} {from} {to}{weight}", pick("a", "e"))));
        if !is_directed {
            let head = format!("{vertices} {edges} {}\n", weights("011", "010"));
            add("g.graph", self.neighbours(head, &self.arcs(), |_| "42".into()));
        }
        if !is_directed && !is_weighted {
            add("g.adjlist", self.neighbours("# random\n".into(), &self.edges, |vertex| vertex.to_string()));
        }
        files
    }

    /// As pandas writes an adjacency matrix.
    fn table(&self) -> String {
        let arcs = self.arcs();
        let cells =
            |cell: &dyn Fn(u64) -> u64| (1..=self.vertices).map(|to| format!(",{}", cell(to))).collect::<String>();
        let row = |from| format!("{from}{}\n", cells(&|to| arcs.get(&(from, to)).copied().unwrap_or(0).into()));
        cells(&|to| to) + "\n" + &(1..=self.vertices).map(row).collect::<String>()
    }

    fn assert_is(&self, graph: &Graph, keeps_isolated: bool, context: &str) {
        let id = |row| graph.vertex(row).unwrap().to_string().parse::<u64>().unwrap();
        let entries = graph.adjacency().iter().unwrap();
        let found: BTreeMap<_, _> = entries.map(|(from, to, weight)| ((id(from), id(to)), weight as u32)).collect();
        assert!(found == self.arcs(), "{context}");
        let used: BTreeSet<u64> = self.edges.keys().flat_map(|&(from, to)| [from, to]).collect();
        assert_eq!(graph.vertices(), if keeps_isolated { self.vertices } else { used.len() as u64 }, "{context}");
    }

    fn assert_round_trips(&self, line_end: &str) {
        for Written { name, text, keeps_isolated } in self.files() {
            let graph = read(name, text.replace('\n', line_end), EdgeRules::default()).unwrap();
            self.assert_is(&graph, keeps_isolated, name);
            assert!(self.edges.is_empty() || (graph.direction() == Direction::Directed) == self.is_directed, "{name}");
        }
    }
}

#[test]
fn small_graphs_read_back_from_every_format() {
    let edges = prop::collection::vec((0..12_u64, 0..12_u64, 1..2000_u32), 0..30);
    let line_ends = prop::sample::select(["\n", "\r\n", "\r", " \n"].as_slice());
    let graphs = (2..12_u64, edges, any::<bool>(), any::<bool>(), line_ends);
    let outcome = properties(150).run(&graphs, |(vertices, edges, is_directed, is_weighted, line_end)| {
        let model = Model::new(vertices, edges, is_directed, is_weighted);
        model.assert_round_trips(line_end);
        let table = read("g.csv", model.table(), EdgeRules::default().format(GraphFormat::AdjacencyMatrix)).unwrap();
        model.assert_is(&table, true, "the table");
        Ok(())
    });
    outcome.unwrap();
}

/// The files have several of the blocks that are parsed side by side.
fn large_model(is_weighted: bool) -> Model {
    let mut random = Random(7);
    let edges = (0..60_000).map(|_| (random.below(1 << 20), random.below(1 << 20), random.below(999) as u32)).collect();
    Model::new(40_000, edges, false, is_weighted)
}

#[test]
fn large_graphs_read_back_from_every_format() {
    large_model(true).assert_round_trips("\r\n");
    large_model(false).assert_round_trips("\n");
}

#[test]
fn damage_deep_in_a_large_file_is_reported_on_its_line() {
    const LINE: usize = 39_000;
    for Written { name, text, .. } in large_model(false).files() {
        let mut lines: Vec<&str> = text.lines().collect();
        lines[LINE - 1] = "1 ?";
        let error = read(name, lines.join("\n"), EdgeRules::default()).unwrap_err().to_string();
        assert!(error.contains(&format!("{name}:{LINE}: ")), "{error}");
    }
}
