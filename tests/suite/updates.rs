//! Writing into matrices: regions, targets that are operands too, and single changes.

use std::collections::BTreeMap;

use maskmul::algebra::*;
use maskmul::{Error, Format, Layout, Matrix, Vector};

use crate::maps::{Map, check, kept, map_of, matrix, transposed, uneven};
use crate::support::{Random, cpus, engines, with_burble};

#[test]
fn a_permutation_renumbers_and_its_assignment_undoes_that() {
    let (n, a) = (900, uneven(10, (900, 900), 2000, 4));
    let (x, order) = (matrix((n, n), &a), (0..n).map(|i| i * 77 % n).collect::<Vec<_>>());
    let place: BTreeMap<u64, u64> = order.iter().copied().zip(0..).collect();
    let (listed, want) =
        (Vector::from_dense(order.clone()).unwrap(), a.iter().map(|((i, j), &x)| ((place[i], place[j]), x)).collect());
    check(&x.extract(&listed, order.clone()), &want);
    for engine in engines() {
        let mut back = Matrix::<i64>::new((n, n)).unwrap();
        back.update(matrix((n, n), &want)).at(&listed, &listed).run(engine).unwrap();
        assert!(map_of(&back) == a);
        let repeated = back.update(x.extract(0..2, ..)).at([1, 1], ..).run(engine);
        assert!(matches!(repeated, Err(Error::RepeatedIndex { index: 1 })));
        assert!(back.extract([n], ..).eval(engine).unwrap_err().to_string().contains("900 is not within 0..900"));
        assert!(back.update(&x).accum(FirstI).run(engine).unwrap_err().to_string().contains("positional"));
        assert!(map_of(&back) == a);
    }
}

#[test]
fn a_region_is_emptied_or_filled_and_nothing_beside_it_changes() {
    for (gap, layout) in [(1, Layout::ByRow), (1, Layout::ByColumn), (1 << 40, Layout::ByRow)] {
        let (n, a) = (300 * gap, uneven(18, (300, 300), 900, 2));
        let a: Map = a.into_iter().map(|((i, j), x)| ((i * gap, j * gap), x)).collect();
        let (x, rows) = (
            matrix((n, n), &a).to_layout(layout).unwrap(),
            Vec::from_iter((0..90).map(|k| k * 77 % 300 * gap + k % 2 * (gap - 1))),
        );
        let inside = |(i, j): (u64, u64)| rows.contains(&i) && (40 * gap..200 * gap).contains(&j);
        for engine in engines() {
            let (mut emptied, mut filled) = (x.clone(), x.clone());
            let nothing = Matrix::<i64>::new((rows.len() as u64, 160 * gap)).unwrap();
            emptied.update(nothing).at(&rows[..], 40 * gap..200 * gap).run(engine).unwrap();
            assert!(map_of(&emptied) == kept(&a, |at, _| !inside(at)));
            filled.fill(50).mask(x.structure()).at(&rows[..], 40 * gap..200 * gap).run(engine).unwrap();
            assert!(map_of(&filled) == a.iter().map(|(&at, &x)| (at, if inside(at) { 50 } else { x })).collect());
        }
    }
}

#[test]
fn a_region_of_a_vast_full_matrix_or_mask_costs_only_its_own_size() {
    let (shape, engine) = ((1 << 20, 1 << 20), &cpus()[0]);
    let (mut full, mut few) = (Matrix::full(shape, 1).unwrap(), matrix(shape, &[((1, 1), 7), ((5, 5), 8)].into()));
    few.fill(3).mask(full.filled(false).values()).at(.., 1..1 << 20).run(engine).unwrap();
    few.fill(4).mask(full.structure()).at([5], 4..6).run(engine).unwrap();
    assert_eq!(map_of(&few), [((1, 1), 7), ((5, 4), 4), ((5, 5), 4)].into());
    full.update(matrix((2, 2), &[((0, 0), 9)].into()))
        .at(0..2, 0..2)
        .mask(few.structure())
        .replace()
        .run(engine)
        .unwrap();
    assert_eq!(map_of(&full), [((5, 4), 1), ((5, 5), 1)].into());
}

#[test]
fn a_dense_target_is_updated_in_place_and_its_clones_are_not() {
    for engine in engines() {
        let mut target = Vector::from_dense((0..50).collect::<Vec<i64>>()).unwrap();
        target.update(Vector::from_pairs(50, [(3, 10)]).unwrap()).accum(Minus).run(engine).unwrap();
        let before = target.clone();
        let few = Vector::from_pairs(50, [(3, true), (4, true)]).unwrap();
        let burble = with_burble(|| target.fill(99).mask(few.structure()).run(engine).unwrap()).1;
        assert!(burble.ran("scatter") || burble.ran("entry by entry"), "{burble}");
        assert_eq!(
            (&before.to_dense(0).unwrap()[2..6], &target.to_dense(0).unwrap()[2..6]),
            (&[2, -7, 4, 5][..], &[2, 99, 99, 5][..])
        );
    }
}

#[test]
fn the_target_may_be_both_operands_and_the_mask() {
    let start =
        Matrix::from_triples((4, 4), [(0, 1, 2), (1, 2, 5), (0, 2, 3), (2, 3, 11), (1, 3, 7), (3, 0, 13), (2, 0, 1)])
            .unwrap();
    for engine in engines() {
        let mut a = start.clone();
        a.update(a.mxm(&a, (Plus, Times)).mask(a.values())).replace().run(engine).unwrap();
        assert_eq!(a.to_triples().unwrap(), [(0, 2, 10), (1, 3, 55), (2, 0, 143)]);
    }
}

#[test]
fn single_changes_are_seen_at_once_and_by_the_next_operation() {
    for (format, gap) in [(Format::Sparse, 1), (Format::Bitmap, 1), (Format::Hypersparse, 1 << 55)] {
        let (mut random, shape) = (Random(11), (20 * gap, 20 * gap));
        let (mut x, mut want) = (Matrix::<i64>::new(shape).unwrap().to_format(format).unwrap(), Map::new());
        for step in 0..3000 {
            let (i, j, earlier) =
                (random.below(20) * gap, random.below(20) * gap, (step % 500 == 0).then(|| (x.clone(), want.clone())));
            match random.below(3) {
                0 => assert_eq!(x.remove(i, j).unwrap(), want.remove(&(i, j))),
                _ => assert_eq!(x.set(i, j, step).unwrap(), want.insert((i, j), step)),
            }
            assert_eq!(x.entries(), want.len() as u64);
            if let Some((old, old_want)) = earlier {
                check(&x.t().apply(Identity), &transposed(&want));
                assert!(map_of(&old) == old_want);
            }
        }
        assert!(matches!(x.set(shape.0, 0, 1), Err(Error::OutOfRange { .. })));
    }
}

#[test]
fn changes_merge_into_a_large_matrix_whether_it_is_iso_or_not() {
    for (gap, old, new) in [(1, None, 5), (1, Some(5), 5), (1 << 40, Some(5), 6), (1 << 40, None, 5)] {
        let entries = uneven(12, (3000, 3000), 2000, 20).into_iter();
        let mut want: Map = entries.map(|((i, j), x)| ((i * gap, j * gap), old.unwrap_or(x))).collect();
        let (mut x, mut random) = (matrix((4000 * gap, 4000 * gap), &want), Random(13));
        for at in want.keys().step_by(40).copied().collect::<Vec<_>>() {
            let (i, j) = (random.below(4000) * gap, random.below(4000) * gap);
            assert_eq!(
                (x.remove(at.0, at.1).unwrap(), x.set(i, j, new).unwrap()),
                (want.remove(&at), want.insert((i, j), new))
            );
        }
        assert!(map_of(&x) == want && x.is_iso() == (old == Some(new)));
    }
}
