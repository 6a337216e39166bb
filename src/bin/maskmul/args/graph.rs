//! The grammar of the graph commands.

use std::path::PathBuf;

use clap::Subcommand;
use maskmul::graph::{Direction, PageRank};

#[derive(clap::Args)]
pub struct GraphFiles {
    /// An edge list, a METIS or DIMACS file, an adjacency list or a square matrix
    pub graph: PathBuf,
    /// Write the answer for each vertex or edge, as .csv or .jsonl; with -, as CSV in place of the summary
    #[arg(short, long, value_name = "TABLE")]
    pub output: Option<PathBuf>,
    /// Follow each edge one way only [default where the file says so, or is a matrix that is not symmetric]
    #[arg(long, conflicts_with = "undirected")]
    directed: bool,
    /// Follow each edge both ways [default otherwise]
    #[arg(long)]
    undirected: bool,
}

impl GraphFiles {
    pub fn direction(&self) -> Option<Direction> {
        if self.directed {
            Some(Direction::Directed)
        } else if self.undirected {
            Some(Direction::Undirected)
        } else {
            None
        }
    }
}

#[derive(Subcommand)]
pub enum GraphCommand {
    /// Count triangles
    Triangles {
        #[command(flatten)]
        files: GraphFiles,
    },
    /// Find each vertex's clustering coefficient; with --directed, that of LDBC Graphalytics
    Clustering {
        #[command(flatten)]
        files: GraphFiles,
    },
    /// Find a k-truss: the edges that are each in k-2 triangles of such edges
    Truss {
        #[command(flatten)]
        files: GraphFiles,
        /// Which truss, from 2 up; -o writes its edges
        #[arg(short, required_unless_present = "max", conflicts_with = "max")]
        k: Option<u64>,
        /// The largest k that leaves an edge; -o writes every edge's truss number
        #[arg(long)]
        max: bool,
    },
    /// Find each vertex's core number: the largest k for which it is among vertices that each have k such neighbours
    Cores {
        #[command(flatten)]
        files: GraphFiles,
    },
    /// Measure how alike the two ends of each edge are
    Jaccard {
        #[command(flatten)]
        files: GraphFiles,
        /// Use cosine similarity
        #[arg(long)]
        cosine: bool,
        /// Find the K vertices most like each vertex instead, joined to it or not
        #[arg(long, value_name = "K")]
        top: Option<u64>,
    },
    /// Find connected components, whatever the edges' directions, or strong ones
    Components {
        #[command(flatten)]
        files: GraphFiles,
        /// Find the sets of vertices that all lead to each other; a list is directed unless its file says otherwise
        #[arg(long)]
        strong: bool,
    },
    /// Find communities by label propagation, as LDBC Graphalytics defines it
    Communities {
        #[command(flatten)]
        files: GraphFiles,
        /// How many times every vertex takes the most frequent label of its neighbours
        #[arg(long, value_name = "N", default_value_t = 10, value_parser = iterations)]
        iterations: u64,
    },
    /// Search breadth first, for levels and parents
    Bfs {
        #[command(flatten)]
        files: GraphFiles,
        /// The vertex to start from, as the file names it
        #[arg(long, value_name = "V", allow_negative_numbers = true)]
        source: String,
    },
    /// Find the shortest paths from one vertex, by weight
    Sssp {
        #[command(flatten)]
        files: GraphFiles,
        /// The vertex to start from, as the file names it
        #[arg(long, value_name = "V", allow_negative_numbers = true)]
        source: String,
        /// Find only the route to this vertex, and stop there
        #[arg(long, value_name = "V", allow_negative_numbers = true)]
        target: Option<String>,
    },
    /// Rank vertices by PageRank
    Pagerank {
        #[command(flatten)]
        files: GraphFiles,
        /// Pick edges by their weight
        #[arg(long)]
        weighted: bool,
        /// The chance of following an edge
        #[arg(long, default_value_t = PageRank::default().damping)]
        damping: f64,
        /// Stop once a step changes the ranks by less than this in all
        #[arg(long, default_value_t = PageRank::default().tolerance)]
        tolerance: f64,
        /// Take exactly N steps instead, from equal ranks or from the seeds
        #[arg(long, value_name = "N", conflicts_with = "tolerance", value_parser = iterations)]
        iterations: Option<u64>,
        /// Jump only to these vertices, which is personalised PageRank
        #[arg(long, value_name = "V,V", allow_hyphen_values = true)]
        seeds: Option<Vec<String>>,
    },
    /// Rank vertices by the shortest paths through them
    Betweenness {
        #[command(flatten)]
        files: GraphFiles,
        /// Estimate from N sources [default: use every vertex]
        #[arg(long, value_name = "N", conflicts_with = "sources")]
        samples: Option<u64>,
        /// Count only the paths from these vertices
        #[arg(long, value_name = "V,V")]
        sources: Option<Vec<String>>,
    },
}

fn iterations(text: &str) -> Result<u64, &'static str> {
    text.parse().ok().filter(|&count| count > 0).ok_or("the iterations must be a whole number from 1 up")
}

impl GraphCommand {
    pub fn files(&self) -> &GraphFiles {
        match self {
            Self::Triangles { files }
            | Self::Clustering { files }
            | Self::Truss { files, .. }
            | Self::Cores { files }
            | Self::Jaccard { files, .. }
            | Self::Components { files, .. }
            | Self::Communities { files, .. }
            | Self::Bfs { files, .. }
            | Self::Sssp { files, .. }
            | Self::Pagerank { files, .. }
            | Self::Betweenness { files, .. } => files,
        }
    }
}
