//! `resize` and `concat`, in every format and layout.

use maskmul::algebra::{IntoOperator, Plus, Times};
use maskmul::{AnyMatrix, Backend, Engine, Error, Format, Layout, MAX_DIMENSION, Matrix, Result, Vector};

use super::{Entries, Modelled};
use crate::support::{Random, direct, engines, gpu, is_emulated, with_burble};

const LAYOUTS: [Layout; 2] = [Layout::ByRow, Layout::ByColumn];

/// A matrix in a format and a layout, or hypersparse if it is too large or too small for that format.
fn in_form(shape: (u64, u64), format: Format, layout: Layout, random: &mut Random) -> Result<Modelled> {
    let max_value = [1, 9][random.below(2) as usize];
    let is_plain = shape.0.max(shape.1) < 100_000 && shape.0.min(shape.1) > 0;
    let format = if is_plain { format } else { Format::Hypersparse };
    let mut block = if format == Format::Full {
        let positions = (0..shape.0).flat_map(|row| (0..shape.1).map(move |col| (row, col)));
        Modelled::new(shape, positions.map(|position| (position, 1 + random.below(max_value) as i64)).collect())?
    } else {
        Modelled::random(shape, [0, 30, 300][random.below(3) as usize], max_value, random)?
    };
    block.matrix = block.matrix.to_layout(layout)?.to_format(format)?;
    Ok(block)
}

/// The same matrix, with values that an engine has computed. On the GPU they stay there.
fn computed_by(engine: &Engine, block: Modelled) -> Result<Modelled> {
    Ok(Modelled { matrix: block.matrix.apply(Times.right(1)).eval(engine)?, ..block })
}

#[test]
fn every_format_grows_and_shrinks_and_leaves_its_clone_alone() -> Result<()> {
    let random = &mut Random(1);
    let shapes =
        [(12, 9), (13, 9), (12, 10), (11, 9), (12, 8), (3, 40), (90, 2), (1, 1), (0, 9), (12, 0), (7, 1 << 60)];
    for format in Format::ALL {
        for layout in LAYOUTS {
            for shape in shapes {
                let mut alone = in_form((12, 9), format, layout, random)?;
                let original = in_form((12, 9), format, layout, random)?;
                let mut computed = computed_by(gpu().unwrap_or(direct()), original.clone())?;
                for resized in [&mut alone, &mut original.clone(), &mut computed] {
                    let layout = resized.matrix.layout();
                    resized.resize(shape)?;
                    resized.clone().check()?;
                    // What was dropped does not come back.
                    resized.resize((14, 11))?;
                    resized.put((13, 10), Some(5))?;
                    resized.check()?;
                    assert_eq!(resized.matrix.layout(), layout);
                }
                original.check()?;
            }
        }
    }
    Ok(())
}

#[test]
fn a_vector_that_grows_by_one_is_seldom_copied() -> Result<()> {
    let mut vector = Vector::from_dense((0..20_000_u64).collect())?;
    let (outcome, burble) = with_burble(|| {
        (20_000..25_000)
            .try_for_each(|index| vector.resize(index + 1).and_then(|()| vector.set(index, index).map(drop)))
    });
    outcome?;
    assert!(burble.calls("merge edits") < 20, "{burble}");
    assert_eq!(vector.to_dense(0)?, Vec::from_iter(0..25_000));
    assert_eq!(vector.format(), Format::Full);
    vector.resize(3)?;
    assert_eq!(vector.to_dense(9)?, [0, 1, 2]);
    Ok(())
}

#[test]
fn a_refused_resize_changes_nothing() -> Result<()> {
    let mut graph = Modelled::random((9, 9), 30, 9, &mut Random(2))?;
    assert!(matches!(graph.matrix.resize((2, MAX_DIMENSION + 1)), Err(Error::TooLarge(_))));
    graph.resize((10, 9))?;
    assert!(matches!(graph.matrix.set(10, 0, 1), Err(Error::OutOfRange { rows: 10, cols: 9, .. })));
    graph.check()
}

fn check_concat(
    heights: &[u64],
    widths: &[u64],
    formats: &[Format],
    engine: &Engine,
    random: &mut Random,
) -> Result<()> {
    let mut entries = Entries::new();
    let mut blocks = Vec::new();
    for (i, &height) in heights.iter().enumerate() {
        for (j, &width) in widths.iter().enumerate() {
            let format = formats[random.below(formats.len() as u64) as usize];
            let mut block = in_form((height, width), format, LAYOUTS[random.below(2) as usize], random)?;
            match random.below(3) {
                0 if format != Format::Full && height.min(width) > 0 => block.edit(9, random)?,
                1 => block = computed_by(engine, block)?,
                _ => {}
            }
            let first_row: u64 = heights[..i].iter().sum();
            let first_col: u64 = widths[..j].iter().sum();
            entries.extend(block.entries.iter().map(|(&(row, col), &x)| ((first_row + row, first_col + col), x)));
            blocks.push(block.matrix);
        }
    }
    let grid: Vec<Vec<&Matrix<i64>>> = blocks.chunks(widths.len()).map(|row| row.iter().collect()).collect();
    let matrix = Matrix::concat(&grid, engine)?;
    assert!(formats != [Format::Full] || entries.is_empty() || matrix.format() == Format::Full, "{matrix:?}");
    Modelled { matrix, shape: (heights.iter().sum(), widths.iter().sum()), entries }.check()
}

#[test]
fn blocks_of_every_format_and_layout_are_joined() -> Result<()> {
    let random = &mut Random(3);
    let grids: [(&[u64], &[u64]); 6] = [
        (&[7], &[5]),
        (&[7, 0, 20], &[11, 6]),
        (&[1], &[9, 1, 0, 30]),
        (&[0], &[4, 4]),
        (&[20, 1 << 40], &[1 << 33, 15]),
        (&[3000, 10], &[4, 8]),
    ];
    for engine in engines() {
        for _ in 0..if is_emulated() { 1 } else { 6 } {
            for (heights, widths) in grids {
                check_concat(heights, widths, &Format::ALL, engine, random)?;
            }
            check_concat(&[7, 20], &[11, 6], &[Format::Full], engine, random)?;
            check_concat(&[7, 20], &[11, 6], &[Format::Full, Format::Bitmap], engine, random)?;
        }
    }
    check_concat(&[2, 1], &[40_000, 9000], &[Format::Full], direct(), random)
}

#[test]
fn vectors_are_joined_where_they_lie() -> Result<()> {
    let dense = Vector::from_dense(vec![1.5, 2.5])?;
    let sparse = Vector::from_pairs(1 << 40, [(7, 3.5)])?;
    for engine in engines() {
        let doubled = dense.apply(Times.right(2.0)).eval(engine)?;
        let joined = Vector::concat(&[&doubled, &Vector::new(0)?, &dense], engine)?;
        assert_eq!(joined.is_on_gpu(), doubled.is_on_gpu());
        assert_eq!(joined.to_dense(0.0)?, [3.0, 5.0, 1.5, 2.5]);
        let joined = Vector::concat(&[&sparse, &doubled], engine)?;
        assert_eq!(joined.iter()?.collect::<Vec<_>>(), [(7, 3.5), (1 << 40, 3.0), ((1 << 40) + 1, 5.0)]);
    }
    Ok(())
}

#[test]
fn blocks_that_do_not_fit_are_refused() -> Result<()> {
    let message = |blocks: &[&[&AnyMatrix]]| Matrix::concat(blocks, direct()).unwrap_err().to_string();
    let block = |shape| Matrix::<i32>::new(shape).map(AnyMatrix::from);
    let square = block((2, 2))?;
    assert_eq!(message(&[]), "there is nothing to concatenate");
    assert_eq!(message(&[&[&square, &square], &[&square]]), "row 1 has 1 blocks, and row 0 has 2");
    assert!(message(&[&[&square], &[&block((2, 3))?]]).starts_with("block (1, 0) is 2x3, but"));
    assert!(message(&[&[&square, &Matrix::<f32>::new((2, 2))?.into()]]).starts_with("block (0, 1) holds f32"));
    assert!(message(&[&[&block((2, 1 << 60))?; 17]]).contains("over 2^60"));
    Ok(())
}

#[test]
fn a_few_entries_take_no_gpu_memory_that_follows_the_dimension() -> Result<()> {
    const WIDTH: u64 = 100_000_000;
    if gpu().is_none() {
        return Ok(());
    }
    let engine = Engine::builder().backend(Backend::Gpu).build()?;
    let targets = Vector::from_dense(vec![7, WIDTH - 1, 7])?;
    let counts = targets.one_hot(WIDTH).cast::<i64>().reduce_columns(Plus);
    let hop = counts.vxm(Matrix::from_triples((WIDTH, WIDTH), [(7, 9, 5_i64)])?, (Plus, Times)).eval(&engine)?;
    assert_eq!(hop.iter()?.collect::<Vec<_>>(), [(9, 10)]);
    assert!(engine.peak_gpu_memory() < WIDTH / 2, "{} bytes", engine.peak_gpu_memory());
    Ok(())
}

#[test]
fn a_dense_matrix_with_no_positions_grows() -> Result<()> {
    let mut empty = Modelled::new((3, 0), Entries::new())?;
    empty.matrix = empty.matrix.to_format(Format::Full)?;
    empty.resize((5, 0))?;
    empty.check()
}

#[test]
fn rows_are_extracted_from_a_matrix_in_both_layouts_that_has_grown_very_wide() -> Result<()> {
    let mut graph = Modelled::new((10, 2000), (0..1000).map(|k| ((k % 10, 2 * k), 1)).collect())?;
    graph.matrix = graph.matrix.with_both_layouts(direct())?;
    graph.resize((10, 1 << 40))?;
    graph.entries.retain(|&(row, _), _| row < 3);
    assert_eq!(super::entries_of(&graph.matrix.extract([0, 1, 2], ..).eval(direct())?)?, graph.entries);
    Ok(())
}
