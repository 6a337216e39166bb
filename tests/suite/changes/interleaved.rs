//! Edits, clones, queries, resizes and serialisation in a seeded random order.

use maskmul::algebra::{Pair, Plus, Record, Times};
use maskmul::{Engine, Format, Layout, Matrix, Result, Vector};

use super::{Entries, Modelled, queries};
use crate::support::{Random, cpus, direct, gpu, is_emulated, with_burble};

const SHAPES: [(u64, u64); 7] =
    [(900, 900), (1 << 40, 1 << 40), (1200, 1 << 33), (1 << 50, 500), (40, 30), (3, 5000), (2000, 1)];

fn start(shape: (u64, u64), max_value: u64, engine: &Engine, random: &mut Random) -> Result<Modelled> {
    let count = [0, 50, 5000, 5000][random.below(4) as usize];
    let mut graph = Modelled::random(shape, count, max_value, random)?;
    match random.below(5) {
        0 => graph.matrix = graph.matrix.to_layout(Layout::ByColumn)?,
        1 | 2 => graph.matrix = graph.matrix.with_both_layouts(engine)?,
        3 if shape.0 == shape.1 => {
            graph =
                Modelled::new(shape, graph.entries.keys().flat_map(|&(i, j)| [((i, j), 1), ((j, i), 1)]).collect())?;
            graph.matrix = graph.matrix.assume_symmetric()?;
        }
        _ => {}
    }
    Ok(graph)
}

fn new_len(len: u64, random: &mut Random) -> u64 {
    match random.below(10) {
        0 => len - len / 4,
        1 => (len - 1).max(1),
        2 if len < 1 << 30 => len << 24,
        3 | 4 => len,
        _ => len + 1 + random.below(20),
    }
}

fn seeds_or(default: u64) -> u64 {
    std::env::var("MASKMUL_TEST_SEEDS").map_or(default, |seeds| seeds.parse().unwrap())
}

fn interleave(seed: u64, steps: usize, engines: &[&Engine]) -> Result<()> {
    let random = &mut Random(seed);
    let max_value = if seed.is_multiple_of(3) { 1 } else { 4 };
    let mut graph = start(SHAPES[seed as usize % SHAPES.len()], max_value, engines[0], random)?;
    let mut snapshot = graph.clone();
    for _ in 0..steps {
        let engine = engines[random.below(engines.len() as u64) as usize];
        let count = [1, 4, 12, 100][random.below(4) as usize];
        match random.below(40) {
            0..10 => (0..count).try_for_each(|_| graph.edit(max_value, random))?,
            10 => (0..600).try_for_each(|_| graph.edit(max_value, random))?,
            11..14 => graph.resize((new_len(graph.shape.0, random), new_len(graph.shape.1, random)))?,
            14 => snapshot = graph.clone(),
            15 => std::mem::swap(&mut graph, &mut snapshot),
            16 => graph = graph.t(),
            17 => graph.check()?,
            18 => graph.matrix = postcard::from_bytes(&postcard::to_allocvec(&graph.matrix).unwrap()).unwrap(),
            19 => {
                graph.matrix = graph.matrix.filled(1);
                graph.entries.values_mut().for_each(|value| *value = 1);
            }
            20 | 21 => graph.update(random.below(5), count, engine, random)?,
            22..24 => queries::check(&snapshot, random.below(queries::KINDS), count, engine, random)?,
            24..30 => queries::check(&graph.t(), random.below(queries::KINDS), count, engine, random)?,
            _ => queries::check(&graph, random.below(queries::KINDS), count, engine, random)?,
        }
    }
    graph.check()?;
    snapshot.check()
}

#[test]
fn any_order_of_changes_and_queries_gives_what_a_map_gives() -> Result<()> {
    let engines = [direct(), &cpus()[cpus().len() - 1]];
    for seed in 0..seeds_or(28) {
        println!("seed {seed}");
        interleave(seed, 80, &engines)?;
    }
    Ok(())
}

#[test]
fn the_gpu_and_the_cpu_take_turns_on_a_changing_matrix() -> Result<()> {
    let Some(gpu) = gpu() else { return Ok(()) };
    let seeds = seeds_or(if is_emulated() { 2 } else { 14 });
    (0..seeds).try_for_each(|seed| interleave(seed, 40, &[gpu, gpu, direct()]))
}

#[test]
fn no_small_query_merges_the_edits() -> Result<()> {
    let random = &mut Random(5);
    for shape in [(3000, 3000), (1 << 40, 1 << 40)] {
        let mut graph = Modelled::random(shape, 12_000, 4, random)?;
        graph.matrix = graph.matrix.with_both_layouts(direct())?;
        graph.resize((shape.0 + 5, shape.1 + 5))?;
        (0..150).try_for_each(|_| graph.edit(4, random))?;
        for engine in [direct(), &cpus()[0]] {
            for kind in 0..queries::KINDS {
                let (outcome, burble) = with_burble(|| queries::check(&graph, kind, 2, engine, random));
                outcome?;
                assert!(!burble.ran("merge edits"), "query {kind} at {shape:?}:\n{burble}");
            }
        }
        for kind in 0..5 {
            let (outcome, burble) = with_burble(|| graph.update(kind, 1, &cpus()[0], random));
            outcome?;
            assert!(!burble.ran("merge edits"), "update {kind} at {shape:?}:\n{burble}");
        }
        let (outcome, burble) = with_burble(|| graph.check().and_then(|()| graph.t().check()));
        outcome?;
        assert_eq!(burble.calls("merge edits"), 1);
    }
    Ok(())
}

#[test]
fn edits_are_merged_seldom_and_those_that_are_undone_never() -> Result<()> {
    let random = &mut Random(6);
    let mut graph = Modelled::random((5000, 5000), 60_000, 1, random)?;
    let ((), burble) = with_burble(|| {
        for col in 0..5000 {
            let old = graph.entries.get(&(col % 7, col)).copied();
            graph.put((col % 7, col), Some(9)).unwrap();
            graph.put((col % 7, col), old).unwrap();
        }
    });
    assert!(burble.0.operations.is_empty(), "{burble}");
    let (outcome, burble) = with_burble(|| (0..10_000).try_for_each(|_| graph.edit(3, random)));
    outcome?;
    assert!((5..=12).contains(&burble.calls("merge edits")), "{burble}");
    graph.check()
}

#[test]
fn a_vector_is_edited_and_grown_while_it_serves_as_a_mask() -> Result<()> {
    for (step, format) in [(3, Format::Sparse), (3, Format::Bitmap), (1, Format::Full)] {
        let mut label = Vector::from_pairs(9000, (0..9000).step_by(step).map(|index| (index, 1)))?.to_format(format)?;
        label.resize(9100)?;
        for index in (0..9100).step_by(91) {
            label.set(index, i32::from(index % 2 == 0))?;
        }
        let is_labelled = |index: u64| match index % 91 {
            0 => index.is_multiple_of(2),
            _ => index < 9000 && index.is_multiple_of(step as u64),
        };
        let mirror = Matrix::from_triples((9100, 9100), (0..9100).map(|index| (9099 - index, index, true)))?;
        let hop = Vector::from_pairs(9100, (0..200).map(|index| (index, true)))?.vxm(&mirror, (Plus, Pair));
        for (mask, wanted) in [(label.values(), true), (!label.values(), false)] {
            let found: Vec<u64> = hop.mask(mask).eval(direct())?.iter()?.map(|(index, _)| index).collect();
            assert_eq!(found, Vec::from_iter((8900..9100).filter(|&index| is_labelled(index) == wanted)));
        }
        assert!(label.iter()?.all(|(index, value)| (value == 1) == is_labelled(index)));
    }
    Ok(())
}

#[test]
fn a_symmetric_matrix_stays_right_after_edits_with_a_mirror_image_and_without() -> Result<()> {
    let ring = (0..500).flat_map(|i| [((i, (i + 1) % 500), 2), (((i + 1) % 500, i), 2)]);
    let mut graph = Modelled::new((500, 500), ring.collect())?;
    graph.matrix = graph.matrix.assume_symmetric()?;
    for edits in [&[(3, 5), (5, 3)][..], &[(7, 9)]] {
        edits.iter().try_for_each(|&position| graph.put(position, Some(3)))?;
        let square = graph.matrix.mxm(&graph.matrix, (Plus, Times)).mask(graph.matrix.structure()).eval(direct())?;
        let mut want = queries::product(&graph.entries, &graph.entries);
        want.retain(|position, _| graph.entries.contains_key(position));
        assert_eq!(super::entries_of(&square)?, want);
        assert!(format!("{:?}", graph.matrix).contains("in the other layout"));
    }
    Ok(())
}

#[test]
fn a_wide_value_is_kept_whole_while_it_is_pending() -> Result<()> {
    #[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
    #[repr(C)]
    struct Wide([u64; 4]);

    impl Record for Wide {
        const NAME: &str = "wide";
        const CUDA_FIELDS: &str = "unsigned long long a, b, c, d;";
    }

    let mut matrix = Matrix::from_triples((900, 900), (0..900).map(|i| (i, i, Wide([i, 1, 2, 3]))))?;
    matrix.set(4, 2, Wide([0, 0, 0, 9]))?;
    matrix.set(4, 7, Wide([9, 0, 0, 0]))?;
    let want = [(2, Wide([0, 0, 0, 9])), (4, Wide([4, 1, 2, 3])), (7, Wide([9, 0, 0, 0]))];
    for engine in [direct(), &cpus()[0]] {
        assert_eq!(matrix.row(4).eval(engine)?.iter()?.collect::<Vec<_>>(), want);
    }
    assert_eq!(matrix.iter()?.nth(4), Some((4, 2, want[0].1)));
    Ok(())
}

#[test]
fn a_product_is_prepared_for_the_whole_of_its_edited_operands() -> Result<()> {
    let random = &mut Random(7);
    let mut graph = Modelled::random((900, 900), 8000, 4, random)?;
    (0..20).try_for_each(|_| graph.edit(4, random))?;
    let want: Entries = queries::product(&graph.entries, &graph.entries).into_iter().step_by(9000).collect();
    let mask = Modelled::new(graph.shape, want.clone())?.matrix.structure();
    let prepared = graph.matrix.mxm(&graph.matrix, (Plus, Times)).mask(mask).prepare(direct())?;
    assert_eq!(super::entries_of(&prepared.run(&graph.matrix, &graph.matrix, direct())?)?, want);
    Ok(())
}
