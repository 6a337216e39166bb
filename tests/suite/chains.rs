//! Chains of element-wise steps, which are one pass, against the same steps on maps.

use maskmul::algebra::*;
use maskmul::{Engine, Expr, Format, Layout, Matrix};

use crate::maps::{Map, kept, map_of, matrix, uneven};
use crate::support::{Random, cpus, direct, engines, gpu, is_emulated, with_burble};

/// An expression, and what it should give.
struct Case {
    expr: Expr<i64, 2>,
    want: Map,
}

fn mapped(map: &Map, change: impl Fn((u64, u64), i64) -> i64) -> Map {
    map.iter().map(|(&at, &x)| (at, change(at, x))).collect()
}

/// Makes random expressions whose matrices have one shape.
struct Generator {
    random: Random,
    shape: (u64, u64),
    /// About half the mean length of a row.
    length: u64,
}

impl Generator {
    fn operand(&mut self) -> (Matrix<i64>, Map) {
        let (rows, cols) = self.shape;
        let mut map = uneven(self.random.below(1000), self.shape, cols / 2, self.length);
        let format = [Format::Sparse, Format::Bitmap, Format::Bitmap, Format::Full][self.random.below(4) as usize];
        if format == Format::Full {
            for place in 0..rows * cols {
                map.entry((place / cols, place % cols)).or_insert(place as i64 % 3);
            }
        }
        if self.random.below(8) == 0 {
            map = mapped(&map, |_, _| 2);
        }
        let layout = if self.random.below(8) == 0 { Layout::ByColumn } else { Layout::ByRow };
        (matrix(self.shape, &map).to_layout(layout).unwrap().to_format(format).unwrap(), map)
    }

    fn case(&mut self, steps: u64) -> Case {
        let (start, want) = self.operand();
        let mut case = Case { expr: start.into(), want };
        for _ in 0..steps {
            case = self.after_step(case, steps);
        }
        case
    }

    fn after_step(&mut self, Case { expr, want }: Case, steps: u64) -> Case {
        let (expr, want) = match self.random.below(9) {
            0 => (expr.apply(Minus.left(3)), mapped(&want, |_, x| 3 - x)),
            1 => (expr.apply(RowIndex(1)), mapped(&want, |(i, _), _| i as i64 + 1)),
            2 => (expr.cast::<i8>().cast(), mapped(&want, |_, x| i64::from(x as i8))),
            3 => (expr.select(Triu(-2)), kept(&want, |(i, j), _| j + 2 >= i)),
            4 => {
                let bar = self.random.below(12) as i64 - 4;
                (expr.select(Gt.right(bar)), kept(&want, |_, x| x > bar))
            }
            5 => {
                let (mask, allowed) = self.operand();
                match self.random.below(3) {
                    0 => (expr.mask(mask.structure()), kept(&want, |at, _| allowed.contains_key(&at))),
                    1 => (expr.mask(mask.values()), kept(&want, |at, _| allowed.get(&at).is_some_and(|&x| x != 0))),
                    _ => (expr.mask(!mask.values()), kept(&want, |at, _| allowed.get(&at).is_none_or(|&x| x == 0))),
                }
            }
            choice => {
                let other = self.case(steps / 3);
                let both: Map = want.iter().filter_map(|(at, x)| Some((*at, x - other.want.get(at)?))).collect();
                if choice == 6 {
                    (expr.intersection(other.expr, Minus), both)
                } else {
                    (expr.union(other.expr, Minus), want.into_iter().chain(other.want).chain(both).collect())
                }
            }
        };
        Case { expr, want }
    }
}

fn check(Case { expr, want }: &Case, engine: &Engine, seed: u64) {
    assert!(map_of(&expr.eval(engine).unwrap()) == *want, "seed {seed} on {engine:?}");
    assert_eq!(expr.reduce(Plus, engine).unwrap(), want.values().sum::<i64>(), "seed {seed} on {engine:?}");
}

#[test]
fn random_chains_are_right_whether_stored_or_reduced() {
    // Each case is compiled for the GPU, which takes the emulator a second.
    let gpu_cases = if is_emulated() { 6 } else { 24 };
    for seed in 0..120 {
        let shape = if seed % 2 == 0 { (40, 70) } else { (5, 6) };
        let case = Generator { random: Random(seed), shape, length: shape.1 / 4 }.case(2 + seed % 4);
        for engine in [&cpus()[0], direct()].into_iter().chain(gpu().filter(|_| seed < 2 * gpu_cases && seed % 2 == 0))
        {
            check(&case, engine, seed);
        }
    }
}

#[test]
fn a_chain_and_its_reduction_are_one_pass() {
    let shape = (150, 250);
    let maps = [1, 2, 3].map(|seed| uneven(seed, shape, 200, 400));
    let [x, y, z] = maps.each_ref().map(|map| matrix(shape, map).to_format(Format::Bitmap).unwrap());
    let sparse = x.to_format(Format::Sparse).unwrap();
    let [xs, ys, zs] = &maps;

    let difference: Map =
        ys.iter().chain(xs).map(|(at, &x)| (*at, xs.get(at).zip(ys.get(at)).map_or(x, |(x, y)| x - y))).collect();
    let dense_chain = Case {
        expr: x.union(&y, Minus).apply(Abs).select(Gt.right(2)).mask(!z.structure()),
        want: kept(&mapped(&difference, |_, x| x.abs()), |at, x| x > 2 && !zs.contains_key(&at)),
    };
    let paired = kept(xs, |at, x| x > 0 && ys.contains_key(&at) && zs.contains_key(&at));
    let sparse_chain = Case {
        expr: sparse
            .select(Gt.right(0))
            .intersection(y.apply(Abs), Times)
            .mask(z.to_format(Format::Sparse).unwrap().structure()),
        want: mapped(&paired, |at, x| x * ys[&at].abs()),
    };
    for engine in engines() {
        for case in [&dense_chain, &sparse_chain] {
            let ((), burble) = with_burble(|| check(case, engine, 0));
            assert!(burble.counts("fused steps").contains(&4) && burble.decided("fused reduce"), "{burble}");
            let unfused = [("apply", "abs"), ("select", "gt"), ("union", "minus"), ("intersection", "times")];
            assert!(!unfused.iter().any(|(step, operator)| burble.chose(step, operator)), "{burble}");
        }
        assert_eq!(sparse.select(Gt.right(100)).cast::<f64>().reduce(Min, engine).unwrap(), f64::INFINITY);
    }
}
