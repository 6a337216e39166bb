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

/// Numbers from 0 to `len` between which `work_before`, which ascends, grows by about `size`.
pub(crate) fn balanced_cuts(len: usize, size: usize, work_before: impl Fn(usize) -> usize) -> Vec<usize> {
    let next = |&start: &usize| {
        let (mut low, mut high, goal) = (start + 1, len, work_before(start) + size);
        while low < high {
            let middle = low.midpoint(high);
            (low, high) = if work_before(middle) < goal { (middle + 1, high) } else { (low, middle) };
        }
        (start < len).then_some(low)
    };
    std::iter::successors(Some(0), next).collect()
}

/// How many of the ascending `items` are below `key`, by steps that double from `reach`, and then by halving.
#[inline(always)]
pub(crate) fn gallop<T: Copy + Ord>(items: &[T], key: T, mut reach: usize) -> usize {
    while items.get(reach).is_some_and(|&item| item < key) {
        reach *= 2;
    }
    items[..reach.min(items.len())].partition_point(|&item| item < key)
}
