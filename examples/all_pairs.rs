//! The shortest paths between all pairs of vertices, by squaring a full matrix over `min_plus`.

use maskmul::algebra::{Min, Plus};
use maskmul::{Engine, Matrix, Vector};

fn main() -> maskmul::Result<()> {
    let (engine, size) = (Engine::new()?, 100);
    let ring = Matrix::from_triples((size, size), (0..size).map(|town| (town, (town + 1) % size, 1.5)))?;
    let direct = ring.union(Vector::full(size, 0.0)?.as_diagonal(0), Min);
    let mut distances = direct.union(Matrix::full((size, size), f32::INFINITY)?, Min).eval(&engine)?;
    for _ in 0..size.next_power_of_two().ilog2() {
        distances = distances.mxm(&distances, (Min, Plus)).eval(&engine)?;
    }
    assert_eq!(distances.get(1, 0)?, Some(148.5));
    println!("the way back is {:?} long", distances.get(1, 0)?);
    Ok(())
}
