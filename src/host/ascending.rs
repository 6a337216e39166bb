//! Makes, cuts and searches ascending sequences.

/// Zero, followed by the running totals of `counts`.
pub(crate) fn prefix_sums(counts: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let mut total = 0;
    let totals = counts.into_iter().map(|count| {
        total += count;
        total
    });
    std::iter::once(0).chain(totals).collect()
}

/// Cuts `0..len` into pieces of about `piece_work` each, and returns their bounds, from 0 to `len`. `work_before(k)` is
/// the work of the items before `k`. Every piece has at least one item.
pub(crate) fn balanced_cuts(len: usize, piece_work: usize, work_before: impl Fn(usize) -> usize) -> Vec<usize> {
    let mut cuts = vec![0];
    let mut start = 0;
    while start < len {
        // A binary search for the first end at which the piece has enough work.
        let goal = work_before(start) + piece_work;
        let mut low = start + 1;
        let mut high = len;
        while low < high {
            let middle = low.midpoint(high);
            if work_before(middle) < goal {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        cuts.push(low);
        start = low;
    }
    cuts
}

/// How many of the ascending `items` are below `key`. The search looks `reach` items ahead, doubles that until it has
/// passed the key, and then bisects.
#[inline(always)]
pub(crate) fn gallop<T: Copy + Ord>(items: &[T], key: T, mut reach: usize) -> usize {
    while items.get(reach).is_some_and(|&item| item < key) {
        reach *= 2;
    }
    items[..reach.min(items.len())].partition_point(|&item| item < key)
}

/// For each key, how many of the ascending `items` are below it. The bisections go side by side, a step at a time, so
/// that their cache misses overlap.
pub(crate) fn ranks(items: &[u64], keys: &[u64]) -> Vec<usize> {
    let mut ranks = vec![0; keys.len()];
    let mut candidates = items.len() + 1;
    while candidates > 1 {
        let half = candidates / 2;
        for (rank, &key) in ranks.iter_mut().zip(keys) {
            *rank += half * usize::from(items[*rank + half - 1] < key);
        }
        candidates -= half;
    }
    ranks
}
