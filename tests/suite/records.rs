//! A user's own element types, through every kind of kernel.
#![allow(unsafe_code)]

use std::collections::BTreeMap;

use maskmul::algebra::*;
use maskmul::{Error, Expr, Layout, Method};

use crate::maps::{Map, matrix, product, transposed, uneven};
use crate::support::{engines, gpu};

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

struct Shorter<const MISTYPED: bool>;
struct Joined;

// SAFETY: the CUDA text reads only its two operands.
unsafe impl<const MISTYPED: bool> RecordOp<Paths> for Shorter<MISTYPED> {
    const CUDA: &str = match MISTYPED {
        true => "return x.lenght;",
        false => "return x.distance < y.distance ? x : y.distance < x.distance ? y : T{x.distance, x.count + y.count};",
    };

    fn apply(x: Paths, y: Paths) -> Paths {
        let distance = x.distance.min(y.distance);
        Paths { distance, count: [x, y].iter().filter(|own| own.distance == distance).map(|own| own.count).sum() }
    }
}

// SAFETY: the CUDA text reads only its two operands.
unsafe impl RecordOp<Paths> for Joined {
    const CUDA: &str = "return {x.distance + y.distance, x.count * y.count};";

    fn apply(x: Paths, y: Paths) -> Paths {
        Paths { distance: x.distance + y.distance, count: x.count * y.count }
    }
}

#[test]
fn a_record_goes_through_every_kind_of_kernel() {
    let (n, a) = (300, uneven(12, (300, 300), 900, 8));
    let x = matrix((n, n), &a).map(|length| Paths { distance: (length % 3).abs() as f64, count: 1 }).unwrap();
    let mut want = BTreeMap::new();
    for (i, k, first) in x.iter().unwrap() {
        for (&(_, j), _) in a.range((k, 0)..(k + 1, 0)) {
            let term = Joined::apply(first, x.get(k, j).unwrap().unwrap());
            want.entry((i, j)).and_modify(|sum| *sum = Shorter::<false>::apply(*sum, term)).or_insert(term);
        }
    }
    let none = Paths { distance: f64::INFINITY, count: 0 };
    let shorter = Reducer::of_record::<Shorter<false>>(none);
    let square = x.mxm(&x, Semiring::from_parts(shorter, Operator::of_record::<Joined>()));
    for engine in engines() {
        let entries = |expr: Expr<Paths, 2>| {
            expr.eval(engine).unwrap().iter().unwrap().map(|(i, j, x)| ((i, j), x)).collect::<BTreeMap<_, _>>()
        };
        let (inside, outside) = (square.mask(x.structure()).method(Method::Dot), square.mask(!x.structure()));
        assert!(entries(inside.union(outside, Operator::of_record::<Joined>())) == want);
        let lower = want.iter().filter(|(at, _)| at.1 <= at.0).map(|entry| *entry.1).reduce(Shorter::<false>::apply);
        assert_eq!(square.select(Tril(0)).reduce_rows(shorter).reduce(shorter, engine).ok(), lower);
        assert!(x.mask(x.values()).eval(engine).unwrap_err().to_string().contains("paths cannot be cast to bool"));
    }
    if let Some(engine) = gpu() {
        let error = x.reduce(Reducer::of_record::<Shorter<true>>(none), engine).unwrap_err();
        assert!(matches!(&error, Error::Compile { log, .. } if log.contains("lenght")), "{error}");
    }
}

/// The largest record, which strains every kernel's shared memory.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Four([i64; 4]);

impl Record for Four {
    const NAME: &str = "four";
    const CUDA_FIELDS: &str = "long long a, b, c, d;";
}

struct EachPlus;

// SAFETY: the CUDA text reads only its two operands.
unsafe impl RecordOp<Four> for EachPlus {
    const CUDA: &str = "return {x.a + y.a, x.b + y.b, x.c + y.c, x.d + y.d};";

    fn apply(x: Four, y: Four) -> Four {
        Four(std::array::from_fn(|k| x.0[k] + y.0[k]))
    }
}

#[test]
fn a_record_of_32_bytes_fits_every_kernel() {
    let (n, four) = (300, |x: i64| Four([x, 2 * x, 3 * x, 4 * x]));
    let ring = Semiring::from_parts(Reducer::of_record::<EachPlus>(four(0)), Operator::of_record::<EachPlus>());
    let (a, full) = (uneven(17, (n, n), 900, 8), |width| {
        (0..n * width).map(|k| ((k / width, k % width), k as i64 % 5)).collect::<Map>()
    });
    for (b, width) in [(a.clone(), n), (full(1), 1), (full(40), 40)] {
        let negated = b.iter().map(|(&at, x)| (at, -x)).collect();
        let want = Vec::from_iter(transposed(&product(&a, &negated)).into_iter().map(|((i, j), x)| (i, j, four(x))));
        let [x, y] = [matrix((n, n), &a), matrix((n, width), &b)].map(|own| own.map(four).unwrap());
        for engine in engines() {
            let result = x.mxm(&y, ring).eval(engine).unwrap().t().stored(Layout::ByRow).eval(engine).unwrap();
            assert!(result.to_triples().unwrap() == want, "{width} on {engine:?}");
        }
    }
}
