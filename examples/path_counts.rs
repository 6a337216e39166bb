//! A struct as the element type: the length of the shortest two-step paths, and how many there are.
#![allow(unsafe_code)]

use maskmul::algebra::{Operator, Record, RecordOp, Reducer, Semiring};
use maskmul::{Engine, Matrix};

#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Paths {
    distance: f64,
    count: u64,
}

impl Record for Paths {
    const NAME: &str = "paths";
    const CUDA_FIELDS: &str = "double distance; unsigned long long count;";
}

struct Shorter;

// SAFETY: the CUDA text reads only its two operands.
unsafe impl RecordOp<Paths> for Shorter {
    const CUDA: &str =
        "return x.distance < y.distance ? x : y.distance < x.distance ? y : T{x.distance, x.count + y.count};";

    fn apply(x: Paths, y: Paths) -> Paths {
        match x.distance.total_cmp(&y.distance) {
            std::cmp::Ordering::Less => x,
            std::cmp::Ordering::Greater => y,
            std::cmp::Ordering::Equal => Paths { count: x.count + y.count, ..x },
        }
    }
}

struct Joined;

// SAFETY: the CUDA text reads only its two operands.
unsafe impl RecordOp<Paths> for Joined {
    const CUDA: &str = "return {x.distance + y.distance, x.count * y.count};";

    fn apply(x: Paths, y: Paths) -> Paths {
        Paths { distance: x.distance + y.distance, count: x.count * y.count }
    }
}

fn main() -> maskmul::Result<()> {
    let lengths = [(0, 1, 1.0), (0, 2, 2.0), (0, 3, 1.0), (1, 4, 2.0), (2, 4, 1.0), (3, 4, 7.0)];
    let roads = Matrix::from_triples((5, 5), lengths)?.map(|distance| Paths { distance, count: 1 })?;
    let shorter = Reducer::of_record::<Shorter>(Paths { distance: f64::INFINITY, count: 0 });
    let ring = Semiring::from_parts(shorter, Operator::of_record::<Joined>());
    let best = roads.mxm(&roads, ring).eval(&Engine::new()?)?.get(0, 4)?;
    assert_eq!(best, Some(Paths { distance: 3.0, count: 2 }));
    println!("{best:?}");
    Ok(())
}
