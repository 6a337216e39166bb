//! Keeps the entries of a compressed core that win a comparison with their neighbours: the top k of each vector, or in
//! an orientation by degree, those that lead to a longer vector.

use super::compact::LiveEntries;
use super::values::{BATCH, cast_batch};
use crate::algebra::Type;
use crate::host::simd::Cpu;
use crate::host::{GRAIN, Scratch, typed};
use crate::kernel::{TopK, Wanted};
use crate::storage::{Compressed, HostValues, Pattern};
use crate::{Result, burble, host};

/// Up to this many comparisons, a vector is searched again for each entry that it keeps.
const MAX_RESCAN_COMPARISONS: usize = 256;

pub(super) fn top_k(cpu: Cpu, core: &Compressed, top: TopK) -> Result<Compressed> {
    keep(cpu, core, || mark_best(&core.pattern, core.values.host()?, top))
}

pub(super) fn orient_by_degree(cpu: Cpu, core: &Compressed) -> Result<Compressed> {
    keep(cpu, core, || super::orient::mark_towards_longer(cpu, &core.pattern))
}

/// The entries that `mark` chooses.
fn keep(cpu: Cpu, core: &Compressed, mark: impl FnOnce() -> Result<LiveEntries>) -> Result<Compressed> {
    let live = burble::timed("select", core.nnz(), "entries", mark)?;
    burble::timed("compact", live.count(), "entries", || {
        let pattern = live.compact_pattern(cpu, &core.pattern, Wanted::Everything)?;
        Ok(Compressed { width: core.width, pattern, values: live.compact_values(cpu, &core.values)? })
    })
}

fn mark_best(pattern: &Pattern, values: HostValues<'_>, top: TopK) -> Result<LiveEntries> {
    let view = pattern.host()?;
    let size = values.ty.size();
    let cuts = view.cuts(GRAIN);
    let bounds: Vec<usize> = cuts.iter().map(|&vector| view.offset(vector)).collect();
    let mut flags = host::zeroed::<bool>(pattern.nnz())?;
    let pieces = host::split_by(&mut flags, &bounds).into_iter().zip(cuts.windows(2));
    let new_ranker = || Ranker::new(values.ty, top);
    host::map_each_with(pieces, new_ranker, |ranker, (flags, cut)| {
        let first = view.offset(cut[0]);
        for vector in cut[0]..cut[1] {
            let entries = view.range(vector);
            let items = (!values.iso).then(|| &values.bytes[entries.start * size..entries.end * size]);
            ranker.flag_best(items, &mut flags[entries.start - first..entries.end - first]);
        }
    });
    LiveEntries::from_flags(&flags)
}

/// Finds the top k of one vector after another.
pub(super) struct Ranker {
    ty: Type,
    order: Order,
    count: usize,
    widened: Scratch,
    keys: Vec<u64>,
    candidates: Vec<Candidate>,
}

/// An entry that may be among the top k. Of two candidates, the one that compares less is the better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    key: u64,
    position: usize,
}

impl Ranker {
    pub(super) fn new(ty: Type, TopK { count, largest }: TopK) -> Self {
        let wide = if ty.is_float() {
            Type::F64
        } else if ty.is_signed() {
            Type::I64
        } else {
            Type::U64
        };
        Self {
            ty,
            order: Order { wide, largest },
            count: count.try_into().unwrap_or(usize::MAX),
            widened: Scratch::default(),
            keys: Vec::new(),
            candidates: Vec::new(),
        }
    }

    /// Sets the flags of a vector's best entries. They must all be clear. An iso vector has no `values`.
    #[inline]
    pub(super) fn flag_best(&mut self, values: Option<&[u8]>, flags: &mut [bool]) {
        let len = flags.len();
        match values {
            Some(values) if (1..len).contains(&self.count) => {
                if self.count * len <= MAX_RESCAN_COMPARISONS {
                    self.rescan(values, flags);
                } else {
                    self.sift(values, flags);
                }
            }
            _ => flags[..self.count.min(len)].fill(true),
        }
    }

    /// Takes the best entry that is left, again and again. For a few of a short vector, this has the fewest branches.
    #[inline]
    fn rescan(&mut self, values: &[u8], flags: &mut [bool]) {
        let order = self.order;
        let widened = typed::<u64>(cast_batch(values, self.ty, order.wide, &mut self.widened));
        self.keys.clear();
        self.keys.extend(widened.iter().map(|&bits| order.key(bits)));
        for _ in 0..self.count {
            let mut best = Candidate { key: WORST, position: 0 };
            for (position, &key) in self.keys.iter().enumerate() {
                best = if key < best.key { Candidate { key, position } } else { best };
            }
            if best.key == WORST {
                best.position = flags.iter().position(|flag| !flag).expect("fewer are taken than there are");
            }
            self.keys[best.position] = WORST;
            flags[best.position] = true;
        }
    }

    /// The entries pass through a list of candidates that is halved when it fills, so most cost one comparison with
    /// the worst that is still in.
    #[inline]
    fn sift(&mut self, values: &[u8], flags: &mut [bool]) {
        let Self { ty, order, count, .. } = *self;
        let candidates = &mut self.candidates;
        let mut bar = None;
        for (batch, first) in values.chunks(BATCH * ty.size()).zip((0..).step_by(BATCH)) {
            let widened = typed::<u64>(cast_batch(batch, ty, order.wide, &mut self.widened));
            for (&bits, position) in widened.iter().zip(first..) {
                let key = order.key(bits);
                if bar.is_none_or(|bar| key < bar) {
                    candidates.push(Candidate { key, position });
                    if candidates.len() >= 2 * count + 8 {
                        bar = Some(keep_best(candidates, count).key);
                    }
                }
            }
        }
        keep_best(candidates, count);
        for candidate in candidates.drain(..) {
            flags[candidate.position] = true;
        }
    }
}

/// Drops all but the `count` best candidates, and returns the worst of those.
fn keep_best(candidates: &mut Vec<Candidate>, count: usize) -> Candidate {
    let (_, &mut worst, _) = candidates.select_nth_unstable(count - 1);
    candidates.truncate(count);
    worst
}

/// The key of NaN.
const WORST: u64 = u64::MAX;

/// Which values are better.
#[derive(Clone, Copy)]
struct Order {
    /// The type of 64 bits that values are cast to.
    wide: Type,
    largest: bool,
}

impl Order {
    /// A number that is lower for a better value. The GPU's top-k has the same.
    #[inline]
    fn key(self, bits: u64) -> u64 {
        const SIGN: u64 = 1 << 63;
        let ascending = match self.wide {
            Type::F64 if f64::from_bits(bits).is_nan() => return WORST,
            Type::F64 if bits > SIGN => !bits,
            Type::F64 => bits | SIGN,
            Type::I64 => bits ^ SIGN,
            _ => bits,
        };
        if self.largest { !ascending } else { ascending }
    }
}
