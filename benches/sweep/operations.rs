//! Every public operation on matrices, and inputs for them. The tests of the burble go through these too.

use maskmul::algebra::{First, Gt, IntoOperator, Max, Min, Pair, Plus, RowIndex, Sqrt, Times, Tril};
use maskmul::graph::Workload;
use maskmul::{Backend, Engine, Expr, Format, Layout, Matrix, Result, Vector};

/// A matrix whose rows and columns in use are `gap` apart, with operands that go with it.
pub struct Input {
    pub a: Matrix<f64>,
    other: Matrix<f64>,
    triples: Vec<(u64, u64, f64)>,
    /// One entry in a hundred, and then every entry, over the columns.
    vectors: [Vector<f64>; 2],
    /// The sum of each row, and the diagonal matrices of that and of the second vector.
    row_sums: Vector<f64>,
    diagonals: [Matrix<f64>; 2],
    /// Every other row in use, in a scattered order.
    rows: Vec<u64>,
    gap: u64,
}

impl Input {
    pub fn new(name: &str, row_share: u64, gap: u64) -> Result<Self> {
        let graph = name.parse::<Workload>()?.seed(11).matrix()?;
        let (cols, rows) = (graph.shape().0, graph.shape().0 / row_share);
        let kept = graph.iter()?.filter(|entry| entry.0 < rows);
        let (shape, triples) = ((rows * gap, cols * gap), Vec::from_iter(kept.map(|(i, j, x)| (i * gap, j * gap, x))));
        let other = Matrix::from_triples(shape, triples.iter().map(|&(i, j, x)| ((i + gap) % shape.0, j, x)))?;
        let vector = |step| Vector::from_pairs(shape.1, (0..cols).step_by(step).map(|k| (k * gap, 1.0 + k as f64)));
        let (a, rows) = (Matrix::from_triples(shape, triples.clone())?, (0..rows / 2).map(|k| k * 6 % rows * gap));
        let cpu = &Engine::builder().backend(Backend::Cpu).build()?;
        let vectors = [vector(100)?, vector(1)?];
        let row_sums = a.reduce_rows(Plus).eval(cpu)?;
        let diagonals = [row_sums.as_diagonal(0).eval(cpu)?, vectors[1].as_diagonal(0).eval(cpu)?];
        Ok(Self { a, other, triples, vectors, row_sums, diagonals, rows: rows.collect(), gap })
    }
}

pub type Operation = fn(&Input, &Engine) -> Result<u64>;

pub fn count<T, const AXES: usize>(expr: Expr<T, AXES>, engine: &Engine) -> Result<u64> {
    Ok(expr.eval(engine)?.entries())
}

fn changed(input: &Input, change: impl FnOnce(&mut Matrix<f64>) -> Result<()>) -> Result<u64> {
    let mut target = input.a.clone();
    change(&mut target).map(|()| target.entries())
}

pub const OPERATIONS: &[(&str, Operation)] = &[
    ("from_triples", |x, _| Ok(Matrix::from_triples(x.a.shape(), x.triples.iter().copied())?.entries())),
    ("to_triples", |x, _| Ok(x.a.to_triples()?.len() as u64)),
    ("to_format", |x, _| Ok(x.a.to_format(Format::Hypersparse)?.entries())),
    ("to_layout", |x, _| Ok(x.a.to_layout(Layout::ByColumn)?.entries())),
    ("map", |x, _| Ok(x.a.map(|value| value + 1.0)?.entries())),
    ("get, 1 in 100", |x, _| {
        x.triples.iter().step_by(100).map(|at| Ok(x.other.get(at.0, at.1)?.is_some() as u64)).sum()
    }),
    ("set 1 in 100, and read", |x, _| {
        changed(x, |own| {
            x.triples.iter().step_by(100).try_for_each(|at| own.set(at.0, 0, 9.0).map(drop))?;
            own.iter().map(drop)
        })
    }),
    ("cast", |x, e| count(Expr::from(&x.a).cast::<f32>(), e)),
    ("apply", |x, e| count(x.a.apply(Sqrt), e)),
    ("apply by position", |x, e| count(x.a.apply(RowIndex(0)), e)),
    ("select by value", |x, e| count(x.a.select(Gt.right(3.0)), e)),
    ("select by position", |x, e| count(x.a.select(Tril(-1)), e)),
    ("mask", |x, e| count(x.a.mask(x.other.values()), e)),
    ("mask, complemented", |x, e| count(x.a.mask(!x.other.structure()), e)),
    ("union", |x, e| count(x.a.union(&x.other, Plus), e)),
    ("intersection", |x, e| count(x.a.intersection(&x.other, Times), e)),
    ("largest 3", |x, e| count(x.a.largest(3), e)),
    ("reduce", |x, e| Ok(x.a.reduce(Max, e)? as u64)),
    ("reduce_rows", |x, e| count(x.a.reduce_rows(Plus), e)),
    ("reduce_columns", |x, e| count(x.a.reduce_columns(Min), e)),
    ("extract a range", |x, e| count(x.a.extract(x.gap..x.a.shape().0 / 2, x.gap..x.a.shape().1 / 2), e)),
    ("extract a list of rows", |x, e| count(x.a.extract(&x.rows[..], ..), e)),
    ("extract a list of both", |x, e| count(x.a.extract(&x.rows[..], &x.rows[..]), e)),
    ("row", |x, e| count(x.a.row(x.gap), e)),
    ("column", |x, e| count(x.a.column(x.gap), e)),
    ("diagonal", |x, e| count(x.a.diagonal(x.gap as i64), e)),
    ("as_diagonal", |x, e| count(x.vectors[1].as_diagonal(0), e)),
    ("kronecker with 1x2", |x, e| {
        count(x.a.kronecker(Matrix::from_dense((1, 2), Layout::ByRow, vec![1.0, 2.0])?, Times), e)
    }),
    ("mxv, sparse", |x, e| count(x.a.mxv(&x.vectors[0], (Min, Plus)), e)),
    ("mxv, dense", |x, e| count(x.a.mxv(&x.vectors[1], (Plus, Times)), e)),
    ("vxm, sparse", |x, e| count(x.vectors[0].vxm(x.a.t(), (Max, First)), e)),
    ("scale rows by an outer product", |x, e| {
        count(x.a.intersection(x.row_sums.outer(&x.vectors[1], First), Times), e)
    }),
    ("scale rows by a diagonal", |x, e| count(x.diagonals[0].mxm(&x.a, (Plus, Times)), e)),
    ("scale columns by a diagonal", |x, e| count(x.a.mxm(&x.diagonals[1], (Plus, Times)), e)),
    ("mxm, masked", |x, e| {
        let square = x.a.extract(.., 0..x.a.shape().0).eval(e)?;
        count(x.a.mxm(x.other.t(), (Plus, Pair)).mask(square.structure()), e)
    }),
    ("update, accumulated", |x, e| changed(x, |own| own.update(&x.other).accum(Plus).run(e))),
    ("update, masked", |x, e| changed(x, |own| own.update(x.a.apply(Sqrt)).mask(x.other.structure()).run(e))),
    ("update of listed rows", |x, e| {
        changed(x, |own| own.update(x.other.extract(&x.rows[..], ..)).at(&x.rows[..], ..).run(e))
    }),
    ("fill, masked", |x, e| changed(x, |own| own.fill(2.0).mask(x.other.structure()).run(e))),
];
