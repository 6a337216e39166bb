//! Readers on many threads, beside a writer and beside each other.

use std::sync::{Barrier, Mutex};

use maskmul::algebra::Plus;
use maskmul::{Matrix, Result};
use rayon::prelude::*;

use super::{Modelled, queries};
use crate::support::{Random, direct, with_burble};

#[test]
fn each_snapshot_keeps_its_value_while_the_writer_goes_on() -> Result<()> {
    let random = &mut Random(1);
    let mut graph = Modelled::random((800, 800), 4000, 4, random)?;
    graph.matrix = graph.matrix.with_both_layouts(direct())?;
    let published = Mutex::new(graph.clone());
    let read = |seed: u64| {
        let random = &mut Random(seed);
        for _ in 0..60 {
            let snapshot = published.lock().unwrap().clone();
            queries::check(&snapshot, random.below(queries::KINDS), 1 + random.below(30), direct(), random)?;
            if random.below(10) == 0 {
                snapshot.check()?;
            }
        }
        Result::<()>::Ok(())
    };
    std::thread::scope(|scope| {
        let readers = [2, 3, 4].map(|seed| scope.spawn(move || read(seed)));
        while !readers.iter().all(|reader| reader.is_finished()) {
            graph.resize((graph.shape.0 + random.below(2), graph.shape.1))?;
            (0..10).try_for_each(|_| graph.edit(4, random))?;
            *published.lock().unwrap() = graph.clone();
        }
        readers.into_iter().try_for_each(|reader| reader.join().unwrap())
    })?;
    graph.check()
}

/// A matrix that is large enough to be merged on several threads, and its sum.
fn large_and_edited() -> Result<(Matrix<u64>, u64)> {
    const SIZE: u64 = 200_000;
    let mut matrix = Matrix::from_triples((SIZE, SIZE), (0..SIZE).map(|index| (index, index, index)))?;
    matrix.set(5, 7, 1000)?;
    Ok((matrix, 1000 + (0..SIZE).sum::<u64>()))
}

#[test]
fn readers_of_the_whole_matrix_and_its_views_share_one_merge() -> Result<()> {
    let (matrix, sum) = large_and_edited()?;
    let views = [matrix.clone(), matrix.clone(), matrix.t(), matrix.t().t()];
    let barrier = Barrier::new(views.len());
    let merges_by = |view: &Matrix<u64>| {
        barrier.wait();
        let (total, burble) = with_burble(|| view.reduce(Plus, direct()));
        assert_eq!(total.unwrap(), sum);
        burble.calls("merge edits")
    };
    let merges: u64 = std::thread::scope(|scope| {
        let readers = views.each_ref().map(|view| scope.spawn(|| merges_by(view)));
        readers.map(|reader| reader.join().unwrap()).iter().sum()
    });
    assert_eq!(merges, 1);
    Ok(())
}

#[test]
fn a_merge_ends_although_all_of_rayons_threads_wait_for_it() -> Result<()> {
    let (matrix, sum) = large_and_edited()?;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    let totals: Result<Vec<u64>> =
        pool.install(|| (0..32).into_par_iter().map(|_| matrix.reduce(Plus, direct())).collect());
    assert_eq!(totals?, [sum; 32]);
    Ok(())
}
