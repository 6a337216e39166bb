//! Operations on a handful of entries, which `benches/handful` times and `tests/allocations.rs` watches.

use std::hint::black_box;

use maskmul::algebra::{Any, Exp, Gt, IntoOperator, Min, Pair, Plus, Times};
use maskmul::{Engine, Format, Matrix, Result, Vector};

/// The vertices of the graph that have edges, unless its dimension is smaller.
const MAX_VERTICES_IN_USE: u64 = 50_000;
/// A larger vector cannot be a bitmap here.
const MAX_BITMAP: u64 = 10_000_000;

/// The matrices of every case, all of one dimension.
pub struct Operands {
    /// A cycle that is spread over the whole dimension, in both layouts.
    graph: Matrix<f64>,
    /// Four of its vertices, as an earlier product gave them, and four others of which two are the same.
    frontier: Vector<f64>,
    other: Vector<f64>,
    /// Every third of its vertices. It is a bitmap if the dimension allows.
    visited: Vector<u32>,
    /// Four entries.
    small: Matrix<f64>,
    /// What updates are written to.
    small_target: Vector<f64>,
    dense_target: Vector<f64>,
    some_vertices: [u64; 4],
}

/// Records, plans and runs one operation, and returns the entries of its result.
pub type Case = fn(&mut Operands, &Engine) -> Result<u64>;

impl Operands {
    /// The dimension is at least 16, and `format` is that of the graph.
    pub fn new(dimension: u64, format: Format, engine: &Engine) -> Result<Self> {
        let count = dimension.min(MAX_VERTICES_IN_USE);
        let vertex = |k: u64| k % count * (dimension / count);
        let shape = (dimension, dimension);
        let edges = (0..count).flat_map(|k| [(k, k + 1), (k + 1, k)]);
        let graph = Matrix::from_triples(shape, edges.map(|(i, j)| (vertex(i), vertex(j), (1 + j % 3) as f64)))?;
        let graph = graph.to_format(format)?.with_both_layouts(engine)?;

        let vector = |numbers: &[u64]| Vector::from_pairs(dimension, numbers.iter().map(|&k| (vertex(k), k as f64)));
        let frontier = vector(&[3, 9])?.vxm(&graph, (Plus, Times)).eval(engine)?;
        let mut visited = Vector::from_pairs(dimension, (0..count).step_by(3).map(|k| (vertex(k), 1 + k as u32)))?;
        let mut dense_target = frontier.clone();
        if dimension <= MAX_BITMAP {
            visited = visited.to_format(Format::Bitmap)?;
            dense_target = dense_target.to_format(Format::Bitmap)?;
        }
        let triangle = [(1, 2, 1.0), (1, 3, 2.0), (2, 3, 3.0), (3, 1, 4.0)];
        Ok(Self {
            small: Matrix::from_triples(shape, triangle.map(|(i, j, x)| (vertex(i), vertex(j), x)))?,
            other: vector(&[2, 3, 8, 9])?,
            small_target: vector(&[2, 3, 8, 9])?,
            some_vertices: [2, 3, 4, 5].map(vertex),
            graph,
            frontier,
            visited,
            dense_target,
        })
    }
}

/// Each case with its name, and the entries that its result has.
pub const CASES: &[(&str, u64, Case)] = &[
    ("vxm", 6, |x, engine| Ok(x.frontier.vxm(&x.graph, (Plus, Times)).eval(engine)?.entries())),
    ("mxv", 6, |x, engine| Ok(x.graph.mxv(&x.frontier, (Min, Plus)).eval(engine)?.entries())),
    ("vxm, complemented mask", 4, |x, engine| {
        Ok(x.frontier.vxm(&x.graph, (Any, Pair)).mask(!x.visited.structure()).eval(engine)?.entries())
    }),
    ("vxm, complemented valued mask", 4, |x, engine| {
        Ok(x.frontier.vxm(&x.graph, (Min, Plus)).mask(!x.visited.values()).eval(engine)?.entries())
    }),
    ("mxv, masked", 2, |x, engine| {
        Ok(x.graph.mxv(&x.frontier, (Plus, Times)).mask(x.other.structure()).eval(engine)?.entries())
    }),
    ("mxm", 5, |x, engine| Ok(x.small.mxm(&x.small, (Plus, Times)).eval(engine)?.entries())),
    ("mxm, masked", 2, |x, engine| {
        Ok(x.graph.mxm(&x.graph, (Plus, Times)).mask(x.small.structure()).eval(engine)?.entries())
    }),
    ("union", 6, |x, engine| Ok(x.frontier.union(&x.other, Plus).eval(engine)?.entries())),
    ("intersection", 2, |x, engine| Ok(x.frontier.intersection(&x.other, Times).eval(engine)?.entries())),
    ("intersection with the graph", 2, |x, engine| Ok(x.graph.intersection(&x.small, Times).eval(engine)?.entries())),
    ("apply", 4, |x, engine| Ok(x.frontier.apply(Times.right(2.0)).eval(engine)?.entries())),
    ("apply exp", 4, |x, engine| Ok(x.frontier.apply(Exp).eval(engine)?.entries())),
    ("select", 2, |x, engine| Ok(x.other.select(Gt.right(5.0)).eval(engine)?.entries())),
    ("reduce", 1, |x, engine| Ok(u64::from(black_box(x.other.reduce(Plus, engine)?) == 22.0))),
    ("reduce_rows", 3, |x, engine| Ok(x.small.reduce_rows(Plus).eval(engine)?.entries())),
    ("extract from a vector", 2, |x, engine| Ok(x.frontier.extract(x.some_vertices).eval(engine)?.entries())),
    ("extract a submatrix", 6, |x, engine| {
        Ok(x.graph.extract(x.some_vertices, x.some_vertices).eval(engine)?.entries())
    }),
    ("row", 2, |x, engine| Ok(x.graph.row(x.some_vertices[0]).eval(engine)?.entries())),
    ("update, accumulated", 6, |x, engine| {
        x.small_target.update(&x.frontier).accum(Plus).run(engine)?;
        Ok(x.small_target.entries())
    }),
    ("update of a bitmap, accumulated", 6, |x, engine| {
        x.dense_target.update(&x.other).accum(Plus).run(engine)?;
        Ok(x.dense_target.entries())
    }),
    ("fill of a bitmap, masked", 6, |x, engine| {
        x.dense_target.fill(1.0).mask(x.other.structure()).run(engine)?;
        Ok(x.dense_target.entries())
    }),
];
