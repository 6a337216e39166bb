//! Lent CSR arrays, which are checked in one pass if they need no change, with a fault at each kind of place.

use maskmul::{Error, Layout, Matrix, Result};

const ROWS: usize = 30_000;
const COLS: i32 = 9;

/// Row `r` has the first `r % 6` columns.
fn arrays() -> (Vec<i32>, Vec<i32>) {
    let (mut offsets, mut indices) = (vec![0], Vec::new());
    for row in 0..ROWS {
        indices.extend(0..row as i32 % 6);
        offsets.push(indices.len() as i32);
    }
    (offsets, indices)
}

/// An entry's value is its place in the arrays.
fn lend(offsets: &[i32], indices: &[i32]) -> Result<Matrix<u32>> {
    let values: Vec<u32> = (0..indices.len() as u32).collect();
    Matrix::from_lent((ROWS as u64, COLS as u64), Layout::ByRow, offsets, indices.to_vec(), values)
}

#[test]
fn one_fault_is_found_wherever_it_is() -> Result<()> {
    let (offsets, indices) = arrays();
    let row_of = |place: usize| offsets.partition_point(|&offset| offset as usize <= place) - 1;
    let want = (0..indices.len()).map(|place| (row_of(place) as u64, indices[place] as u64, place as u32));
    assert!(lend(&offsets, &indices)?.to_triples()?.into_iter().eq(want));

    let near_powers_of_two = (1..=16).flat_map(|power| (1 << power) - 2..(1 << power) + 2);
    for place in near_powers_of_two.chain([indices.len() - 1]) {
        let mut changed = indices.clone();
        for outside in [COLS, -1] {
            changed[place] = outside;
            assert!(matches!(lend(&offsets, &changed), Err(Error::Malformed(_))), "{outside} at {place}");
        }
        if indices[place] > 0 {
            changed[place] = indices[place - 1];
            assert!(matches!(lend(&offsets, &changed), Err(Error::RepeatedPosition { .. })), "a repeat at {place}");
            changed[place - 1] = indices[place];
            let swapped = lend(&offsets, &changed)?;
            assert_eq!(swapped.to_compressed::<i32, i32>()?.indices, &indices[..], "a swap at {place}");
            assert_eq!(swapped.get(row_of(place) as u64, indices[place] as u64)?, Some(place as u32 - 1));
        }
    }
    for (row, offset) in [(0, 1), (9, -1), (9, 0), (9, i32::MAX), (ROWS, 5)] {
        let mut changed = offsets.clone();
        changed[row] = offset;
        assert!(matches!(lend(&changed, &indices), Err(Error::Malformed(_))), "offset {row} is {offset}");
    }
    assert!(matches!(lend(&offsets[..ROWS], &indices), Err(Error::Malformed(_))));
    Ok(())
}
