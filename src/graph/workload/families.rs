//! How each family of benchmark graphs draws its edges. An edge depends only on its number, so threads can draw any.

use rayon::prelude::*;

use crate::{Result, host};

/// The edges that `kron` and `urand` draw for each vertex, as in Graph500.
const EDGE_FACTOR: u64 = 16;
/// `road` links a vertex to the next in its row, in its column and on its diagonal, with these chances in percent.
const ROAD_PERCENTS: [u64; 3] = [70, 70, 5];
/// `collab` has cliques of each size, one for every so many vertices.
const CLIQUES: [Cliques; 5] = [
    Cliques { size: 4, vertices_each: 2 },
    Cliques { size: 8, vertices_each: 8 },
    Cliques { size: 16, vertices_each: 48 },
    Cliques { size: 32, vertices_each: 256 },
    Cliques { size: 128, vertices_each: 4096 },
];

/// Gives the two ends of the edge with a given number.
type Edge<'a> = &'a (dyn Fn(u64) -> (u64, u64) + Sync);
/// Takes a batch of edges: their count, and a way to draw each.
type AddEdges<'a> = &'a mut dyn FnMut(u64, Edge<'_>);

#[derive(Clone, Copy, Debug)]
pub(super) enum Family {
    Kron,
    Urand,
    Mesh,
    Road,
    Collab,
}

/// Sixty-four streams of random numbers, in which any one can be had directly (SplitMix64).
#[derive(Clone, Copy)]
pub(super) struct Random {
    first_stream: u64,
}

impl Random {
    pub(super) fn new(seed: u64) -> Self {
        Self { first_stream: seed.wrapping_mul(64) }
    }

    fn at(self, stream: u64, counter: u64) -> u64 {
        let z = counter.wrapping_add(self.first_stream.wrapping_add(stream) << 40).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        z ^ (z >> 31)
    }
}

impl Family {
    pub(super) const ALL: [Self; 5] = [Self::Kron, Self::Urand, Self::Mesh, Self::Road, Self::Collab];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Kron => "kron",
            Self::Urand => "urand",
            Self::Mesh => "mesh",
            Self::Road => "road",
            Self::Collab => "collab",
        }
    }

    /// How many edges [`Self::draw`] gives, with loops and repeats.
    pub(super) fn draws(self, scale: u32) -> u64 {
        let n = 1 << scale;
        match self {
            Self::Kron | Self::Urand => EDGE_FACTOR * n,
            Self::Mesh => mesh_steps(scale).len() as u64 * n,
            Self::Road => ROAD_PERCENTS.len() as u64 * n,
            Self::Collab => CLIQUES.iter().map(|cliques| cliques.edges(n)).sum(),
        }
    }

    /// At least this share of the draws are distinct edges, from scale 17 up.
    pub(super) fn distinct_percent(self) -> u64 {
        match self {
            Self::Kron => 88,
            Self::Road => 48,
            Self::Urand | Self::Mesh | Self::Collab => 98,
        }
    }

    pub(super) fn draw(self, scale: u32, random: Random, add: AddEdges<'_>) -> Result<()> {
        let n = 1 << scale;
        match self {
            Self::Kron => kronecker(scale, random, add)?,
            Self::Urand => add(EDGE_FACTOR * n, &|edge| (random.at(1, edge) % n, random.at(2, edge) % n)),
            Self::Mesh => {
                for step in mesh_steps(scale) {
                    add(n, &|vertex| (vertex, (vertex + step) % n));
                }
            }
            Self::Road => road(scale, random, add),
            Self::Collab => {
                for (first_stream, cliques) in (0..).step_by(4).zip(CLIQUES) {
                    cliques.draw(n, random, first_stream, add);
                }
            }
        }
        Ok(())
    }
}

/// At each level an edge falls in a quadrant of the matrix, with chances of 57, 19, 19 and 5 percent.
fn kronecker(scale: u32, random: Random, add: AddEdges<'_>) -> Result<()> {
    let mut shuffled = host::tabulate(1 << scale, |vertex| (random.at(63, vertex as u64), vertex as u64))?;
    shuffled.par_sort_unstable();
    let ids = host::tabulate(shuffled.len(), |vertex| shuffled[vertex].1)?;
    drop(shuffled);
    add(EDGE_FACTOR << scale, &|edge| {
        let mut row = 0;
        let mut col = 0;
        for level in 1..=u64::from(scale) {
            let percent = random.at(level, edge) % 100;
            row = 2 * row + usize::from(percent >= 76);
            col = 2 * col + usize::from((57..76).contains(&percent) || percent >= 95);
        }
        (ids[row], ids[col])
    });
    Ok(())
}

/// The differences in id from a vertex of the grid to its later neighbours.
fn mesh_steps(scale: u32) -> Vec<u64> {
    let side = 1_i64 << (scale / 3);
    let steps = (0..27).map(|point| (point % 3 - 1) + side * ((point / 3 % 3 - 1) + side * (point / 9 - 1)));
    steps.filter(|&step| step > 0).map(|step| step as u64).collect()
}

/// A link that is missing is drawn as a loop, which is dropped later.
fn road(scale: u32, random: Random, add: AddEdges<'_>) {
    let n = 1 << scale;
    let side = 1 << (scale / 2);
    for (stream, (step, percent)) in (1..).zip([1, side, side + 1].into_iter().zip(ROAD_PERCENTS)) {
        add(n, &|vertex| {
            let is_linked = random.at(stream, vertex) % 100 < percent;
            (vertex, if is_linked { (vertex + step) % n } else { vertex })
        });
    }
}

/// The cliques of one size.
#[derive(Clone, Copy)]
struct Cliques {
    size: u64,
    vertices_each: u64,
}

impl Cliques {
    fn edges(self, n: u64) -> u64 {
        (n / self.vertices_each).max(1) * (self.size * (self.size - 1) / 2)
    }

    /// Every fourth member is drawn with a lean towards low ids, which makes hubs. The others lie near each other.
    fn draw(self, n: u64, random: Random, first_stream: u64, add: AddEdges<'_>) {
        let size = self.size;
        let at = |stream: u64, counter: u64| random.at(first_stream + stream, counter);
        let vertex_of = |member: u64| match member % 4 {
            0 => (at(3, member) % n) >> (at(4, member) % 12),
            _ => (at(1, member / size) % n + at(2, member) % (64 * size)) % n,
        };
        let pairs: Vec<(u64, u64)> = (0..size).flat_map(|a| (0..a).map(move |b| (a, b))).collect();
        let pairs_each = pairs.len() as u64;
        add(self.edges(n), &|edge| {
            let first_member = edge / pairs_each * size;
            let (a, b) = pairs[(edge % pairs_each) as usize];
            (vertex_of(first_member + a), vertex_of(first_member + b))
        });
    }
}
