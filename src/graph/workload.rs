//! Benchmark graphs. A name and a seed give the same graph on every machine.

use std::str::FromStr;

use rayon::prelude::*;

use crate::{Error, Layout, Matrix, Result};

const FAMILIES: [&str; 5] = ["kron", "urand", "mesh", "road", "collab"];
const LARGEST_SCALE: u32 = 28;

/// A benchmark graph, named by its family and the log2 of its vertices, as in `kron20`.
///
/// | Family | Graph |
/// |---|---|
/// | `kron` | Graph500's Kronecker graph, 16 draws a vertex, with shuffled ids |
/// | `urand` | Uniformly random, 16 draws a vertex |
/// | `mesh` | A 27-point stencil on a periodic grid |
/// | `road` | A plane grid with 30% of its links missing and 5% diagonals |
/// | `collab` | Overlapping cliques of 4 to 128 vertices |
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    family: &'static str,
    scale: u32,
    first_stream: u64,
}

impl FromStr for Workload {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let parse = |family: &'static str| {
            let scale = name.strip_prefix(family)?.parse().ok().filter(|&scale| scale <= LARGEST_SCALE)?;
            Some(Self { family, scale, first_stream: 0 })
        };
        FAMILIES.into_iter().find_map(parse).ok_or_else(|| Error::UnknownName {
            kind: "workload",
            name: name.into(),
            choices: format!("use one of {} and a scale up to {LARGEST_SCALE}, as in kron20", FAMILIES.join(", ")),
        })
    }
}

impl Workload {
    /// Another graph of the same kind. The default seed is 0.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { first_stream: seed.wrapping_mul(64), ..self }
    }

    /// The symmetric matrix, with no diagonal and with `A(i, j) = 1 + (i + j) % 7`.
    pub fn matrix(self) -> Result<Matrix<f64>> {
        self.weighted(self.keys()?)
    }

    /// The graph renumbered in ascending order of (degree, id), with each edge once, from lower to higher.
    pub fn oriented(self) -> Result<Matrix<f64>> {
        let (mut keys, vertices) = (self.keys()?, self.vertices() as usize);
        let offsets = self.offsets(&keys);
        let mut order: Vec<usize> = (0..vertices).collect();
        order.par_sort_by_key(|&vertex| offsets[vertex + 1] - offsets[vertex]);
        let mut rank = vec![0; vertices];
        order.into_iter().zip(0..).for_each(|(vertex, place)| rank[vertex] = place);
        keys.par_iter_mut().for_each(|key| *key = join(rank[(*key >> 32) as usize], rank[*key as u32 as usize]));
        keys.retain(|key| key >> 32 < u64::from(*key as u32));
        keys.par_sort_unstable();
        self.weighted(keys)
    }

    fn vertices(self) -> u64 {
        1 << self.scale
    }

    /// Number `counter` of a stream: SplitMix64.
    fn draw(self, stream: u64, counter: u64) -> u64 {
        let z = counter.wrapping_add(self.first_stream.wrapping_add(stream) << 40).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        z ^ (z >> 31)
    }

    /// The entries as sorted, distinct `row << 32 | column`.
    fn keys(self) -> Result<Vec<u64>> {
        let (n, mut keys) = (self.vertices(), Vec::new());
        let mut add = |count: u64, edge: &(dyn Fn(u64) -> (u64, u64) + Sync)| {
            let start = keys.len();
            let refusal = |_| Error::OutOfMemory {
                bytes: 8 * (start as u128 + 2 * u128::from(count)),
                available: "this machine's memory".into(),
            };
            keys.try_reserve_exact(2 * count as usize).map_err(refusal)?;
            keys.resize(start + 2 * count as usize, 0);
            keys[start..].par_chunks_exact_mut(2).enumerate().for_each(|(k, both)| {
                let (i, j) = edge(k as u64);
                both.copy_from_slice(&[join(i, j), join(j, i)]);
            });
            Ok::<_, Error>(())
        };
        match self.family {
            "kron" => {
                let mut shuffle: Vec<u64> = (0..n).collect();
                shuffle.par_sort_by_cached_key(|&vertex| self.draw(63, vertex));
                add(16 * n, &|k| {
                    let percents = (1..=u64::from(self.scale)).map(|level| self.draw(level, k) % 100);
                    let (i, j) = percents.fold((0, 0), |(i, j), r| {
                        (2 * i + usize::from(r >= 76), 2 * j + usize::from((57..76).contains(&r) || r >= 95))
                    });
                    (shuffle[i], shuffle[j])
                })?;
            }
            "urand" => add(16 * n, &|k| (self.draw(1, k) % n, self.draw(2, k) % n))?,
            "mesh" => {
                let side = 1_i64 << (self.scale / 3);
                let steps = (0..27).map(|k| (k % 3 - 1) + side * ((k / 3 % 3 - 1) + side * (k / 9 - 1)));
                let steps: Vec<u64> = steps.filter(|&step| step > 0).map(|step| step as u64).collect();
                add(steps.len() as u64 * n, &|k| (k % n, (k + steps[(k / n) as usize]) % n))?;
            }
            "road" => {
                let side = 1 << (self.scale / 2);
                for (stream, (step, percent)) in (1..).zip([(1, 70), (side, 70), (side + 1, 5)]) {
                    add(n, &|v| (v, if self.draw(stream, v) % 100 < percent { (v + step) % n } else { v }))?;
                }
            }
            _ => {
                for (stream, (size, share)) in (0..).step_by(4).zip([(4, 2), (8, 8), (16, 48), (32, 256), (128, 4096)])
                {
                    let member = |k: u64| match k % 4 {
                        0 => (self.draw(stream + 3, k) % n) >> (self.draw(stream + 4, k) % 12),
                        _ => (self.draw(stream + 1, k / size) % n + self.draw(stream + 2, k) % (64 * size)) % n,
                    };
                    let pairs: Vec<(u64, u64)> = (0..size).flat_map(|a| (0..a).map(move |b| (a, b))).collect();
                    let count = pairs.len() as u64;
                    add((n / share).max(1) * count, &|k| {
                        let (first, (a, b)) = (k / count * size, pairs[(k % count) as usize]);
                        (member(first + a), member(first + b))
                    })?;
                }
            }
        }
        keys.retain(|key| key >> 32 != u64::from(*key as u32));
        keys.par_sort_unstable();
        keys.dedup();
        Ok(keys)
    }

    fn offsets(self, keys: &[u64]) -> Vec<usize> {
        (0..=self.vertices()).into_par_iter().map(|row| keys.partition_point(|key| key >> 32 < row)).collect()
    }

    fn weighted(self, keys: Vec<u64>) -> Result<Matrix<f64>> {
        let entry = |&key: &u64| (key as u32, (1 + ((key >> 32) + u64::from(key as u32)) % 7) as f64);
        let (offsets, (indices, values)): (_, (Vec<u32>, Vec<f64>)) =
            (self.offsets(&keys), keys.par_iter().map(entry).unzip());
        drop(keys);
        Matrix::from_compressed((self.vertices(), self.vertices()), Layout::ByRow, &offsets, &indices, values)
    }
}

fn join(row: u64, col: u64) -> u64 {
    row << 32 | col
}
