//! Every operation on a few hundred entries, which `benches/dimensions` times and `tests/allocations.rs` watches. Those
//! whose result has a value for every index, such as components and ranks, are left out.

use maskmul::algebra::{Any, First, Gt, IntoOperator, Min, Pair, Plus, RowIndex, Times, Tril};
use maskmul::{Engine, Expr, Format, Layout, Matrix, Method, Result, Vector};

/// The vertices that have entries.
const IN_USE: u64 = 200;
/// The other vertices of the graph that operands are taken from.
const LARGE_GRAPH_VERTICES: u64 = 300_000;

/// How the operands were made, which decides their axes.
#[derive(Clone, Copy, Debug)]
pub enum Origin {
    Built,
    /// They are products of built ones.
    Computed,
    /// They are products with a large matrix in this format, whose axes they take over.
    FromLarge(Format),
}

/// Each dimension and origin that is tried.
pub const COLUMNS: [(u64, Origin); 9] = [
    (10_000, Origin::Built),
    (10_000_000, Origin::Built),
    (1_000_000_000, Origin::Built),
    (1 << 50, Origin::Built),
    (10_000, Origin::Computed),
    (1_000_000_000, Origin::Computed),
    (1 << 50, Origin::Computed),
    (10_000_000, Origin::FromLarge(Format::Sparse)),
    (1 << 50, Origin::FromLarge(Format::Hypersparse)),
];

/// The entries are the same at every dimension, but for the gaps between them.
pub struct Operands {
    a: Matrix<f64>,
    v: Vector<f64>,
    /// These are always built, and so have other axes.
    b: Matrix<f64>,
    w: Vector<f64>,
    symmetric: Matrix<f64>,
    vertices: Vec<u64>,
    dimension: u64,
}

/// Runs one operation, and returns a count that is the same at every dimension.
pub type Case = fn(&Operands, &Engine) -> Result<u64>;

impl Operands {
    pub fn new((dimension, origin): (u64, Origin), engine: &Engine) -> Result<Self> {
        let vertex = |k: u64| k % IN_USE * (dimension / IN_USE);
        let shape = (dimension, dimension);
        let graph = |steps: [u64; 2]| {
            let edges = (0..IN_USE).flat_map(|k| steps.map(|step| (vertex(k), vertex(k + step), (1 + k % 5) as f64)));
            Matrix::from_triples(shape, edges)
        };
        let vector = |step| Vector::from_pairs(dimension, (0..IN_USE).step_by(step).map(|k| (vertex(k), k as f64)));
        let vertices: Vec<u64> = (0..IN_USE).map(vertex).collect();
        let identity = |others: u64| {
            let indices = (0..others).map(|k| k * (dimension / others)).chain(vertices.iter().copied());
            Matrix::from_triples_with(shape, indices.map(|index| (index, index, 1.0)), First)
        };
        let right = match origin {
            Origin::Built => None,
            Origin::Computed => Some(identity(0)?),
            Origin::FromLarge(Format::Sparse) => Some(identity(dimension / 8)?),
            Origin::FromLarge(_) => Some(identity(LARGE_GRAPH_VERTICES)?),
        };
        let mut a = graph([1, 2])?;
        let mut v = vector(2)?;
        let mut symmetric = a.union(a.t(), Plus).eval(engine)?;
        if let Some(right) = right {
            a = a.mxm(&right, (Plus, Times)).eval(engine)?;
            v = v.vxm(&right, (Plus, Times)).eval(engine)?;
            symmetric = symmetric.mxm(&right, (Plus, Times)).eval(engine)?;
        }
        Ok(Self { a, v, b: graph([2, 3])?, w: vector(3)?, symmetric, vertices, dimension })
    }
}

fn count<T, const AXES: usize>(expr: Expr<T, AXES>, engine: &Engine) -> Result<u64> {
    Ok(expr.eval(engine)?.entries())
}

fn changed<Target: Clone>(target: &Target, change: impl FnOnce(&mut Target) -> Result<()>) -> Result<Target> {
    let mut target = target.clone();
    change(&mut target)?;
    Ok(target)
}

pub const CASES: &[(&str, Case)] = &[
    ("vxm", |x, e| count(x.v.vxm(&x.b, (Plus, Times)), e)),
    ("vxm, transposed", |x, e| count(x.v.vxm(x.a.t(), (Plus, Times)), e)),
    ("vxm, masked", |x, e| count(x.w.vxm(&x.a, (Any, Pair)).mask(x.v.structure()), e)),
    ("vxm, complemented mask", |x, e| count(x.w.vxm(&x.b, (Any, Pair)).mask(!x.v.values()), e)),
    ("mxv", |x, e| count(x.a.mxv(&x.v, (Min, Plus)), e)),
    ("mxv, masked", |x, e| count(x.b.mxv(&x.w, (Min, Plus)).mask(x.v.structure()), e)),
    ("mxm", |x, e| count(x.a.mxm(&x.b, (Plus, Times)), e)),
    ("mxm, squared", |x, e| count(x.a.mxm(&x.a, (Plus, Times)), e)),
    ("mxm, A transposed", |x, e| count(x.a.t().mxm(&x.a, (Plus, Times)), e)),
    ("mxm, B transposed", |x, e| count(x.a.mxm(x.a.t(), (Plus, Times)), e)),
    ("mxm, both transposed", |x, e| count(x.a.t().mxm(x.b.t(), (Plus, Times)), e)),
    ("mxm, masked", |x, e| count(x.a.mxm(&x.a, (Plus, Times)).mask(x.a.structure()), e)),
    ("mxm, transposed mask", |x, e| count(x.b.mxm(x.a.t(), (Plus, Times)).mask(x.a.t().structure()), e)),
    ("mxm, complemented mask", |x, e| count(x.b.mxm(&x.a, (Plus, Times)).mask(!x.a.t().values()), e)),
    ("mxm, dot products", |x, e| count(x.a.mxm(&x.a, (Plus, Pair)).mask(x.b.structure()).method(Method::Dot), e)),
    ("mxm, top-k", |x, e| count(x.a.mxm(&x.a, (Plus, Times)).largest(2), e)),
    ("mxm, intersected", |x, e| count(x.a.mxm(&x.a, (Plus, Times)).intersection(&x.b, Times), e)),
    ("mxm, reduced", |x, e| Ok(x.a.t().mxm(x.a.t(), (Plus, Pair)).reduce(Plus, e)? as u64)),
    ("mxm, prepared", |x, e| {
        Ok(x.a.mxm(&x.a, (Plus, Times)).mask(x.a.structure()).prepare(e)?.run(&x.a, &x.a, e)?.entries())
    }),
    ("union", |x, e| count(x.a.union(&x.b, Plus), e)),
    ("union, transposed", |x, e| count(x.a.union(x.a.t(), Plus), e)),
    ("union of vectors", |x, e| count(x.v.union(&x.w, Plus), e)),
    ("intersection", |x, e| count(x.b.intersection(&x.a, Times), e)),
    ("intersection of vectors", |x, e| count(x.v.intersection(&x.w, Times), e)),
    ("mask", |x, e| count(x.a.mask(x.b.values()), e)),
    ("mask, complemented", |x, e| count(x.b.mask(!x.a.t().structure()), e)),
    ("apply", |x, e| count(x.a.apply(Times.right(2.0)), e)),
    ("apply, positional", |x, e| count(x.a.t().apply(RowIndex(0)), e)),
    ("select", |x, e| count(x.a.select(Gt.right(2.0)), e)),
    ("tril", |x, e| count(x.a.t().select(Tril(-1)), e)),
    ("chain", |x, e| count(x.a.t().apply(RowIndex(1)).select(Gt.right(0)).intersection(x.a.t().filled(1), Plus), e)),
    ("closure", |x, e| count(x.a.t().select_indexed(|row, col, _| row < col), e)),
    ("combine_rows", |x, e| count(x.b.combine_rows(&x.v, Times), e)),
    ("combine_columns", |x, e| count(x.a.combine_columns(&x.w, Times), e)),
    ("softmax_rows", |x, e| count(x.a.t().softmax_rows(), e)),
    ("argmax_rows", |x, e| count(x.a.t().argmax_rows(), e)),
    ("equals", |x, _| Ok(u64::from(x.a.equals(&x.a.to_layout(Layout::ByColumn)?)?))),
    ("largest", |x, e| count(x.a.t().largest(1), e)),
    ("largest of a vector", |x, e| count(x.v.largest(80), e)),
    ("reduce", |x, e| Ok(x.a.reduce(Plus, e)? as u64)),
    ("reduce_rows", |x, e| count(x.a.reduce_rows(Plus), e)),
    ("reduce_columns", |x, e| count(x.a.reduce_columns(Plus), e)),
    ("transpose", |x, e| count(x.a.stored(Layout::ByColumn), e)),
    ("extract rows", |x, e| count(x.a.extract(&x.vertices[..], ..), e)),
    ("extract columns", |x, e| count(x.a.extract(.., &x.vertices[..]), e)),
    ("extract ranges", |x, e| count(x.a.extract(1..x.dimension, 1..x.dimension), e)),
    ("extract from a vector", |x, e| count(x.v.extract(&x.vertices[..]), e)),
    ("row", |x, e| count(x.a.t().row(x.vertices[5]), e)),
    ("column", |x, e| count(x.a.t().column(x.vertices[5]), e)),
    ("diagonal", |x, e| count(x.a.t().diagonal(0), e)),
    ("as_diagonal", |x, e| count(x.v.as_diagonal(1), e)),
    ("one_hot", |x, e| count(x.v.cast::<u64>()?.one_hot(x.dimension).reduce_columns(Any), e)),
    ("outer, masked", |x, e| count(x.v.outer(&x.w, Times).mask(x.a.structure()), e)),
    ("kronecker", |x, e| count(x.a.kronecker(Matrix::full((1, 2), 1.0)?, Times), e)),
    ("update", |x, e| Ok(changed(&x.a, |c| c.update(x.b.t()).mask(!x.a.structure()).run(e))?.entries())),
    ("update, accumulated", |x, e| Ok(changed(&x.v, |c| c.update(&x.w).accum(Plus).run(e))?.entries())),
    ("assign", |x, e| {
        let part = x.b.extract(&x.vertices[..], &x.vertices[..]);
        Ok(changed(&x.a, |c| c.update(part).at(&x.vertices[..], &x.vertices[..]).run(e))?.entries())
    }),
    ("fill, masked", |x, e| {
        Ok(changed(&x.b, |c| c.fill(1.0).mask(x.a.structure()).at(1..x.dimension, ..).run(e))?.entries())
    }),
    ("fill at indices", |x, e| Ok(changed(&x.v, |c| c.fill(1.0).at(&x.vertices[..]).run(e))?.entries())),
    ("set and merge", |x, _| Ok(changed(&x.a, |c| c.set(1, 2, 3.0).map(drop))?.iter()?.count() as u64)),
    ("grow and merge", |x, _| Ok(changed(&x.v, |c| c.resize(2 * x.dimension))?.iter()?.count() as u64)),
    ("shrink", |x, _| Ok(changed(&x.a, |c| c.resize((x.vertices[100], x.vertices[100])))?.entries())),
    ("concat", |x, e| Ok(Matrix::concat(&[[&x.a, &x.b], [&x.b, &x.a.t()]], e)?.entries())),
    ("to_layout", |x, _| Ok(x.a.t().to_triples()?.len() as u64)),
    ("with_both_layouts", |x, e| Ok(x.a.with_both_layouts(e)?.entries())),
    ("assume_symmetric", |x, _| Ok(x.symmetric.assume_symmetric()?.entries())),
    ("packed", |x, e| Ok(x.v.packed(e)?.entries())),
    ("oriented_by_degree", |x, e| Ok(x.symmetric.oriented_by_degree(e)?.entries())),
    ("propagate", |x, e| Ok(x.v.propagate(&x.b, (Min, Plus)).run(e)?.entries())),
    ("propagate, with parents", |x, e| Ok(x.w.propagate(&x.a, (Min, Plus)).run_with_parents::<u64>(e)?.1.entries())),
    ("peel_edges", |x, e| Ok(x.symmetric.filled(4_u32).peel_edges(0..5).eval(e)?.removed.entries())),
    ("serde", |x, _| {
        Ok(serde_json::to_value(&x.a).expect("it is stored")["rows"].as_array().map_or(0, Vec::len) as u64)
    }),
    ("core_numbers", |x, e| Ok(x.symmetric.core_numbers(e)?.entries())),
    ("path_dependencies", |x, e| count(x.a.path_dependencies(&x.vertices[..1]).eval(e)?.select(Gt.right(0.0)), e)),
];
