//! Matrices that change, beside a map that is changed likewise.

mod interleaved;
mod queries;
mod shapes;
mod threads;

use std::collections::BTreeMap;

use maskmul::algebra::Plus;
use maskmul::{Engine, Matrix, Result};

use crate::support::Random;

type Entries = BTreeMap<(u64, u64), i64>;

/// A matrix, and what it should hold.
#[derive(Clone)]
struct Modelled {
    matrix: Matrix<i64>,
    shape: (u64, u64),
    entries: Entries,
}

fn entries_of(matrix: &Matrix<i64>) -> Result<Entries> {
    let entries: Entries = matrix.iter()?.map(|(row, col, value)| ((row, col), value)).collect();
    assert_eq!(entries.len() as u64, matrix.entries());
    Ok(entries)
}

fn transposed(entries: &Entries) -> Entries {
    entries.iter().map(|(&(row, col), &value)| ((col, row), value)).collect()
}

/// An index below `len`. On a long axis it is one of a few hundred, so that entries meet, or else one of the last.
fn index_below(len: u64, random: &mut Random) -> u64 {
    const IN_USE: u64 = 700;
    const GAP: u64 = 1 << 22;
    match len {
        ..=GAP => random.below(len),
        _ if random.below(50) == 0 => len - 1 - random.below(3),
        _ => random.below(IN_USE.min(len / GAP)) * GAP,
    }
}

impl Modelled {
    fn new(shape: (u64, u64), entries: Entries) -> Result<Self> {
        let matrix = Matrix::from_triples(shape, entries.iter().map(|(&(row, col), &value)| (row, col, value)))?;
        Ok(Self { matrix, shape, entries })
    }

    /// It has up to `count` entries, whose values are from 1 to `max_value`.
    fn random(shape: (u64, u64), count: u64, max_value: u64, random: &mut Random) -> Result<Self> {
        let count = if shape.0.min(shape.1) == 0 { 0 } else { count };
        let mut entry =
            || ((index_below(shape.0, random), index_below(shape.1, random)), 1 + random.below(max_value) as i64);
        Self::new(shape, (0..count).map(|_| entry()).collect())
    }

    fn position(&self, random: &mut Random) -> (u64, u64) {
        (index_below(self.shape.0, random), index_below(self.shape.1, random))
    }

    /// Sets an entry, or with no value removes it.
    fn put(&mut self, (row, col): (u64, u64), value: Option<i64>) -> Result<()> {
        match value {
            Some(value) => assert_eq!(self.matrix.set(row, col, value)?, self.entries.insert((row, col), value)),
            None => assert_eq!(self.matrix.remove(row, col)?, self.entries.remove(&(row, col))),
        }
        Ok(())
    }

    /// Inserts, changes or removes an entry. A new value is at most `max_value`, and may be zero.
    fn edit(&mut self, max_value: u64, random: &mut Random) -> Result<()> {
        let anywhere = self.position(random);
        let used = self.entries.range(anywhere..).next().map_or(anywhere, |(&position, _)| position);
        let value = if max_value == 1 { 1 } else { random.below(max_value + 1) as i64 };
        match random.below(8) {
            0..4 => self.put(anywhere, Some(value)),
            4 => self.put(used, Some(value)),
            _ => self.put(used, None),
        }
    }

    /// Makes one of five kinds of update, which reaches about `count` positions or one row.
    fn update(&mut self, kind: u64, count: u64, engine: &Engine, random: &mut Random) -> Result<()> {
        let mut part = Self::random(self.shape, count, 3, random)?;
        if let Some((&used, _)) = self.entries.range(self.position(random)..).next() {
            part.entries.insert(used, 2);
            part = Self::new(self.shape, part.entries)?;
        }
        let (row, col) = self.position(random);
        match kind {
            0 => {
                self.matrix.update(&part.matrix).accum(Plus).run(engine)?;
                part.entries.iter().for_each(|(&at, value)| *self.entries.entry(at).or_default() += value);
            }
            1 => {
                self.matrix.update(Matrix::<i64>::new(self.shape)?).mask(part.matrix.structure()).run(engine)?;
                self.entries.retain(|position, _| !part.entries.contains_key(position));
            }
            2 => {
                self.matrix.update(part.matrix.mask(part.matrix.structure())).run(engine)?;
                self.entries.extend(part.entries);
            }
            3 => {
                let new_row = Self::random((1, self.shape.1), count, 3, random)?;
                self.matrix.update(&new_row.matrix).at([row], ..).run(engine)?;
                self.entries.retain(|&(old_row, _), _| old_row != row);
                self.entries.extend(new_row.entries.iter().map(|(&(_, col), &value)| ((row, col), value)));
            }
            _ => {
                self.matrix.fill(5).at([row], [col, 0]).run(engine)?;
                self.entries.extend([((row, col), 5), ((row, 0), 5)]);
            }
        }
        Ok(())
    }

    fn resize(&mut self, shape: (u64, u64)) -> Result<()> {
        self.shape = shape;
        self.entries.retain(|&(row, col), _| row < shape.0 && col < shape.1);
        self.matrix.resize(shape)
    }

    fn t(&self) -> Self {
        Self { matrix: self.matrix.t(), shape: (self.shape.1, self.shape.0), entries: transposed(&self.entries) }
    }

    /// Reads the whole matrix, which merges its edits.
    fn check(&self) -> Result<()> {
        assert_eq!(self.matrix.shape(), self.shape);
        assert_eq!(entries_of(&self.matrix)?, self.entries);
        Ok(())
    }
}
