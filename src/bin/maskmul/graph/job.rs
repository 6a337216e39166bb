//! What every graph command does: it reads the graph as its measure needs it, times the measure, and writes a table.

use std::path::Path;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use maskmul::algebra::Numeric;
use maskmul::graph::{Cleaning, Direction, Graph, PerEdge, PerVertex, Reading};
use maskmul::io::{self, Content, EdgeList, Weights};
use maskmul::{Engine, Error, Result};

use crate::args::{GraphCommand, Options};
use crate::report::Report;
use crate::table::{Cell, write_table};
use crate::timing::timed;

/// A measure that is over sooner shows no progress bar.
const PROGRESS_DELAY: Duration = Duration::from_millis(300);

/// A loaded graph, and where its answers go.
pub struct Job<'a> {
    pub graph: Graph,
    pub engine: Engine,
    pub output: Option<&'a Path>,
    options: &'a Options,
}

/// What a measure sees of a graph.
struct Needs {
    directions: bool,
    loops: bool,
    weights: Weights,
}

impl Needs {
    fn of(command: &GraphCommand) -> Self {
        let unweighted = Weights::Ignored;
        match command {
            GraphCommand::Clustering { files } if files.direction() == Some(Direction::Directed) => {
                Self { directions: true, loops: false, weights: unweighted }
            }
            GraphCommand::Bfs { .. }
            | GraphCommand::Betweenness { .. }
            | GraphCommand::Communities { .. }
            | GraphCommand::Components { strong: true, .. } => {
                Self { directions: true, loops: false, weights: unweighted }
            }
            GraphCommand::Triangles { .. }
            | GraphCommand::Clustering { .. }
            | GraphCommand::Truss { .. }
            | GraphCommand::Cores { .. }
            | GraphCommand::Jaccard { .. }
            | GraphCommand::Components { .. } => Self { directions: false, loops: false, weights: unweighted },
            GraphCommand::Sssp { .. } => Self { directions: true, loops: true, weights: Weights::Read },
            GraphCommand::Pagerank { weighted, .. } => {
                let weights = if *weighted { Weights::ReadOrCounted } else { unweighted };
                Self { directions: true, loops: true, weights }
            }
        }
    }
}

impl<'a> Job<'a> {
    pub fn new(command: &'a GraphCommand, options: &'a Options) -> Result<Self> {
        let engine = options.engine()?;
        let files = command.files();
        let needs = Needs::of(command);
        let direction = if needs.directions { files.direction() } else { Some(Direction::Undirected) };
        let mut reading = Reading { direction, weights: needs.weights, rules: options.edge_rules() };

        let content = io::read(&files.graph, reading.rules.clone(), reading.weights)?;
        if let (GraphCommand::Components { strong: true, .. }, Content::Edges(list)) = (command, &content)
            && list.directed.is_none()
            && direction.is_none()
        {
            reading.direction = Some(Direction::Directed);
        }
        if let Content::Edges(list) = &content
            && needs.weights != Weights::Ignored
        {
            note_weights(list);
        }
        let graph = Graph::from_content(content, &reading).map_err(|error| match error {
            Error::OutOfMemory { .. } => error,
            _ => Error::File { path: files.graph.clone(), line: None, cause: error.to_string() },
        })?;
        let mut cleaning = graph.cleaning();
        if needs.loops {
            cleaning.loops = 0;
        }
        if cleaning != Cleaning::default() {
            tracing::warn!("note: {cleaning}");
        }
        Ok(Self { graph, engine, output: files.output.as_deref(), options })
    }

    /// Times an algorithm, with a progress bar if that is seen on a terminal.
    pub fn time<Out>(&self, algorithm: impl Fn(&Graph, &Engine) -> Result<Out>) -> Result<(Out, Report)> {
        let style = ProgressStyle::with_template("{wide_bar} {percent}% {elapsed}").expect("the template is valid");
        let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
        let mut graph = self.graph.clone();
        if !bar.is_hidden() && !self.options.burble {
            graph = graph.on_progress(move |done, total| {
                if bar.elapsed() > PROGRESS_DELAY {
                    bar.set_length(total);
                    bar.set_position(done);
                }
            });
        }
        // Each run gets a fresh copy, so that nothing that a graph remembers carries over to the next.
        timed(&self.engine, self.options, || algorithm(&graph.clone(), &self.engine))
    }

    /// The start of every command's report.
    pub fn report(&self) -> Report {
        Report::default().with("vertices", self.graph.vertices()).with("edges", self.graph.edges())
    }

    /// The same for a measure that follows directions.
    pub fn directed_report(&self) -> Report {
        self.report().with("directed", self.graph.direction() == Direction::Directed)
    }

    /// Writes a value for each vertex, if there is an output.
    pub fn write_vertices<T: Numeric>(&self, name: &str, values: &PerVertex<T>) -> Result<()> {
        let Some(output) = self.output else { return Ok(()) };
        let rows = values.iter()?.map(|(vertex, value)| [vertex.into(), Cell::value(value)]);
        write_table(output, ["vertex", name], rows)
    }

    /// Writes a value for each pair of vertices, if there is an output.
    pub fn write_edges<T: Numeric>(&self, name: &str, values: &PerEdge<T>) -> Result<()> {
        let Some(output) = self.output else { return Ok(()) };
        let rows = values.iter()?.map(|(source, target, value)| [source.into(), target.into(), Cell::value(value)]);
        write_table(output, ["source", "target", name], rows)
    }
}

/// Says where the weights are from, unless that is plain to see.
fn note_weights(list: &EdgeList) {
    let Some(layout) = list.layout.as_ref().filter(|layout| !layout.is_stated()) else { return };
    match layout.weight.map(|column| layout.name_of(column)) {
        None => tracing::warn!("note: every edge has the weight 1; if the file has others, --columns says where"),
        Some(Some(name)) if !name.eq_ignore_ascii_case("weight") => {
            tracing::warn!("note: the weights are the column {name:?}");
        }
        Some(_) => {}
    }
}
