//! Queries that read a part of a matrix, each checked against the matrix's map.

use maskmul::algebra::{Min, Plus, SecondI, Times};
use maskmul::{Engine, Expr, Matrix, Result};

use super::{Entries, Modelled, entries_of, index_below, transposed};
use crate::support::Random;

pub(super) const KINDS: u64 = 14;

/// The terms of `a * b`, each as its position, its inner index and its value.
fn terms<'a>(a: &'a Entries, b: &'a Entries) -> impl Iterator<Item = ((u64, u64), u64, i64)> + 'a {
    a.iter().flat_map(|(&(i, k), &x)| b.range((k, 0)..(k + 1, 0)).map(move |(&(_, j), &y)| ((i, j), k, x * y)))
}

pub(super) fn product(a: &Entries, b: &Entries) -> Entries {
    let mut sums = Entries::new();
    for (position, _, term) in terms(a, b) {
        *sums.entry(position).or_default() += term;
    }
    sums
}

fn kept(mut entries: Entries, keeps: impl Fn(&(u64, u64)) -> bool) -> Entries {
    entries.retain(|position, _| keeps(position));
    entries
}

/// Runs one kind of query on a matrix whose dimensions are not zero. It starts from `count` indices or entries.
pub(super) fn check(graph: &Modelled, kind: u64, count: u64, engine: &Engine, random: &mut Random) -> Result<()> {
    let Modelled { matrix: a, shape: (rows, cols), entries } = graph;
    let same = |expr: Expr<i64, 2>, want: Entries| {
        assert_eq!(entries_of(&expr.eval(engine)?)?, want, "query {kind} of {count} on {engine:?}");
        Ok(())
    };
    let frontier = Modelled::random((*rows, 1), count, 3, random)?;
    let vector = frontier.matrix.to_vector()?;
    let hop = product(&transposed(&frontier.entries), entries);
    let as_row = |expr: Expr<i64, 1>| expr.eval(engine).map(|vector| Expr::from(vector.as_column().t()));
    // The rows that it selects stay where they are.
    let selection = Modelled::new((*rows, *rows), frontier.entries.iter().map(|(&(i, _), &x)| ((i, i), x)).collect())?;
    let selected = product(&selection.entries, entries);
    // Half of its positions have an entry in the matrix.
    let mut sample = Modelled::random(graph.shape, count, 3, random)?.entries;
    sample.extend(selected.iter().step_by(2).take(count as usize).map(|(&position, _)| (position, 2)));
    let sample = Modelled::new(graph.shape, sample)?;
    let is_true = |position: &(u64, u64)| entries.get(position).is_some_and(|&value| value != 0);

    match kind {
        0 => same(as_row(vector.vxm(a, (Plus, Times)))?, hop),
        1 => {
            let there_and_back = a.mxv(vector.vxm(a, (Plus, Times)), (Plus, Times));
            same(as_row(there_and_back)?, product(&hop, &transposed(entries)))
        }
        2 => {
            let few_rows = Modelled::random((5, *rows), count, 3, random)?;
            same(few_rows.matrix.mxm(a, (Plus, Times)), product(&few_rows.entries, entries))
        }
        3 => {
            let mut least = Entries::new();
            for (position, inner, _) in terms(&transposed(&frontier.entries), entries) {
                least.entry(position).or_insert(inner as i64);
            }
            same(as_row(vector.vxm(a, (Min, SecondI)))?, least)
        }
        4 => same(selection.matrix.mxm(a, (Plus, Times)).mask(a.values()), kept(selected, is_true)),
        5 => {
            let both = selection.matrix.mxm(a, (Plus, Times)).union(&sample.matrix, Min).mask(!a.structure());
            same(both, kept(sample.entries, |position| !entries.contains_key(position)))
        }
        6 => same(a.mask(sample.matrix.structure()), kept(entries.clone(), |at| sample.entries.contains_key(at))),
        7 => {
            let want = sample.entries.iter().filter_map(|(at, x)| Some((*at, x * entries.get(at)?))).collect();
            same(sample.matrix.intersection(a, Times), want)
        }
        8 => {
            let pairs = Modelled::random((*rows, *rows), count, 1, random)?.entries;
            let pairs = Modelled::new((*rows, *rows), pairs.into_iter().chain(selection.entries).collect())?;
            let of_rows = kept(entries.clone(), |&(i, _)| pairs.entries.range((i, 0)..(i + 1, 0)).next().is_some());
            let want = kept(product(&of_rows, &transposed(entries)), |at| pairs.entries.contains_key(at));
            same(a.mxm(a.t(), (Plus, Times)).mask(pairs.matrix.structure()), want)
        }
        9 => {
            let list: Vec<u64> = (0..count).map(|_| index_below(*rows, random)).collect();
            let picks = list.iter().zip(0..).map(|(&row, item)| ((item, row), 1)).collect();
            same(a.extract(list, ..), product(&picks, entries))
        }
        10 => {
            let col = index_below(*cols, random);
            same(as_row(a.column(col))?, product(&Entries::from([((0, col), 1)]), &transposed(entries)))
        }
        11 => {
            let sevens = entries.keys().map(|&position| (position, 7)).collect();
            let filled: Matrix<i64> = a.t().filled(1_u8).t().filled(7);
            same(selection.matrix.mxm(filled, (Plus, Times)), product(&selection.entries, &sevens))
        }
        12 => {
            // A mask after a top-k must not change which entries are the best.
            let mut best = Entries::new();
            for &(row, _) in selection.entries.keys() {
                let in_row = selected.range((row, 0)..(row + 1, 0));
                best.extend(in_row.rev().max_by_key(|&(_, value)| value).map(|(&at, &value)| (at, value)));
            }
            let query = selection.matrix.mxm(a, (Plus, Times)).largest(1).mask(sample.matrix.structure());
            same(query, kept(best, |position| sample.entries.contains_key(position)))
        }
        _ => {
            for &(row, col) in sample.entries.keys() {
                assert_eq!(a.get(row, col)?, entries.get(&(row, col)).copied());
            }
            assert_eq!(selection.matrix.mxm(a, (Plus, Times)).reduce(Plus, engine)?, selected.values().sum::<i64>());
            Ok(())
        }
    }
}
