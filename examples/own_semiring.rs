//! A monoid and a multiplier of your own, each written once for the CPU and the GPU: the chance that at least one
//! two-step route works, when each link works with its own chance.

use maskmul::algebra::{BinaryOp, Monoid, Value};
use maskmul::{Engine, Matrix};

#[derive(Default)]
struct Either;

impl BinaryOp<f64> for Either {
    const COMMUTES: bool = true;

    fn apply<V: Value<Elem = f64>>(p: V, q: V) -> V {
        p.plus(q).minus(p.times(q))
    }
}

impl Monoid<f64> for Either {
    const IDENTITY: f64 = 0.0;
}

/// Both links work, and so does the relay between them.
#[derive(Default)]
struct Relayed;

impl BinaryOp<f64> for Relayed {
    fn apply<V: Value<Elem = f64>>(p: V, q: V) -> V {
        p.times(q).times(V::lit(0.5))
    }
}

fn main() -> maskmul::Result<()> {
    let links = Matrix::from_triples((4, 4), [(0, 1, 1.0), (0, 2, 0.5), (1, 3, 1.0), (2, 3, 1.0)])?;
    let routes = links.mxm(&links, (Either, Relayed)).eval(&Engine::new()?)?;
    assert_eq!(routes.to_triples()?, [(0, 3, 0.625)]);
    println!("{:?}", routes.to_triples()?);
    Ok(())
}
