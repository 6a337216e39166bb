//! Keeps the entries of a compressed core that win a comparison with their neighbours.

use super::compact::LiveEntries;
use super::values::{BATCH, cast_batch};
use crate::algebra::Type;
use crate::host::simd::Cpu;
use crate::host::{GRAIN, Scratch, typed};
use crate::kernel::{TopK, Wanted};
use crate::storage::{Compressed, HostValues, Pattern};
use crate::{Result, burble, host};

/// Up to this many comparisons, a vector is searched again for each entry that it keeps.
const MOST_RESCANNED: usize = 256;

pub(super) fn top_k(cpu: Cpu, core: &Compressed, TopK { count, largest }: TopK) -> Result<Compressed> {
    let count = count.try_into().unwrap_or(usize::MAX);
    keep(cpu, core, || top(&core.pattern, core.values.host()?, count, largest))
}

pub(super) fn orient_by_degree(cpu: Cpu, core: &Compressed) -> Result<Compressed> {
    keep(cpu, core, || towards_longer(&core.pattern))
}

/// The entries that `mark` chooses.
fn keep(cpu: Cpu, core: &Compressed, mark: impl FnOnce() -> Result<LiveEntries>) -> Result<Compressed> {
    let alive = burble::timed("select", core.nnz(), "entries", mark)?;
    burble::timed("compact", alive.count(), "entries", || {
        let pattern = alive.compact_pattern(cpu, &core.pattern, Wanted::Everything)?;
        Ok(Compressed { width: core.width, pattern, values: alive.compact_values(cpu, &core.values)? })
    })
}

fn towards_longer(pattern: &Pattern) -> Result<LiveEntries> {
    let view = pattern.host()?;
    let lengths = host::tabulate(view.vectors(), |vector| view.range(vector).len() as u32)?;
    let order = |vector: u32| u64::from(lengths[vector as usize]) << 32 | u64::from(vector);
    LiveEntries::mark(pattern.nnz(), &|start, flags| {
        let mut vectors = Vec::new();
        view.list_vectors(start..start + flags.len(), &mut vectors);
        for (flag, (&from, &to)) in flags.iter_mut().zip(vectors.iter().zip(&view.indices[start..])) {
            *flag = order(from) < order(to);
        }
    })
}

fn top(pattern: &Pattern, values: HostValues<'_>, count: usize, largest: bool) -> Result<LiveEntries> {
    let (view, mut flags) = (pattern.host()?, host::zeroed::<bool>(pattern.nnz())?);
    let (cuts, ty) = (view.cuts(GRAIN), values.ty);
    let wide = if ty.is_float() {
        Type::F64
    } else if ty.is_signed() {
        Type::I64
    } else {
        Type::U64
    };
    let bounds: Vec<usize> = cuts.iter().map(|&vector| view.offset(vector)).collect();
    let pieces = host::split_by(&mut flags, &bounds).into_iter().zip(cuts.windows(2));
    let ranker = || Ranker { ty, wide, count, largest, room: Scratch::default(), keys: Vec::new(), best: Vec::new() };
    host::map_each_with(pieces, ranker, |ranker, (flags, cut)| {
        for range in (cut[0]..cut[1]).map(|vector| view.range(vector)) {
            let flags = &mut flags[range.start - view.offset(cut[0])..][..range.len()];
            let items = || &values.bytes[range.start * ty.size()..range.end * ty.size()];
            if values.iso || range.len() <= count || count == 0 {
                flags[..count.min(range.len())].fill(true);
            } else if count * range.len() <= MOST_RESCANNED {
                ranker.rescan(items(), flags);
            } else {
                ranker.sift(items(), flags);
            }
        }
    });
    LiveEntries::from_flags(&flags)
}

/// Flags the `count` best of a vector that has more.
struct Ranker {
    ty: Type,
    /// The type of 64 bits that holds its values.
    wide: Type,
    count: usize,
    largest: bool,
    room: Scratch,
    keys: Vec<u64>,
    best: Vec<(u64, usize)>,
}

impl Ranker {
    #[inline]
    fn rescan(&mut self, items: &[u8], flags: &mut [bool]) {
        let bits = typed::<u64>(cast_batch(items, self.ty, self.wide, &mut self.room));
        self.keys.splice(.., bits.iter().map(|&bits| rank_key(bits, self.wide, self.largest)));
        (0..self.count).for_each(|_| take_best(&mut self.keys, flags));
    }

    /// The entries pass through a list of candidates that is halved when it fills, so most cost one comparison with
    /// the worst that is still in.
    #[inline]
    fn sift(&mut self, items: &[u8], flags: &mut [bool]) {
        let (&mut Self { ty, wide, count, largest, ref mut room, ref mut best, .. }, mut bar) = (self, None);
        let cut_back = |best: &mut Vec<(u64, usize)>| {
            let worst = best.select_nth_unstable(count - 1).1.0;
            best.truncate(count);
            Some(worst)
        };
        for (items, first) in items.chunks(BATCH * ty.size()).zip((0..).step_by(BATCH)) {
            for (&bits, at) in typed::<u64>(cast_batch(items, ty, wide, room)).iter().zip(first..) {
                let key = rank_key(bits, wide, largest);
                if bar.is_none_or(|bar| key < bar) {
                    best.push((key, at));
                    bar = if best.len() >= 2 * count + 8 { cut_back(best) } else { bar };
                }
            }
        }
        cut_back(best);
        best.drain(..).for_each(|(_, at)| flags[at] = true);
    }
}

/// Flags the first of the lowest keys that has no flag yet. For a few of a short vector, this has the fewest branches.
#[inline]
fn take_best(keys: &mut [u64], flags: &mut [bool]) {
    let pick = |best: (u64, usize), (at, &key): (usize, &u64)| if key < best.0 { (key, at) } else { best };
    let at = match keys.iter().enumerate().fold((u64::MAX, 0), pick) {
        (u64::MAX, _) => flags.iter().position(|flag| !flag).expect("fewer are taken than there are"),
        (_, at) => at,
    };
    (keys[at], flags[at]) = (u64::MAX, true);
}

/// A number that is lower for a better value, as `Job::key` in `top.cu` gives.
#[inline]
fn rank_key(bits: u64, wide: Type, largest: bool) -> u64 {
    const SIGN: u64 = 1 << 63;
    let ascending = match wide {
        Type::F64 if f64::from_bits(bits).is_nan() => return u64::MAX,
        Type::F64 if bits > SIGN => !bits,
        Type::F64 => bits | SIGN,
        Type::I64 => bits ^ SIGN,
        _ => bits,
    };
    if largest { !ascending } else { ascending }
}
