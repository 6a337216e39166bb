//! The sorted, distinct indices of a product's vectors.
//!
//! A vector's indices are marked in a bitmap, the words that were touched in a smaller one, and so on. Reading the
//! levels back down gives them in order, at a cost that follows their number and not the width.

use std::ops::Range;

use super::{Operands, ask_ahead};
use crate::host::Flag;
use crate::host::simd::Cpu;
use crate::kernel::SaxpyMask;
use crate::storage::{Pattern, PatternView};
use crate::{Result, host};

const LEVELS: usize = 3;
/// Up to this many terms are sorted by insertion.
const FEW_TERMS: usize = 12;
/// Reading a word writes this many indices at a time, whether or not it has them.
const BLOCK: usize = 4;

/// A mask on the host.
#[derive(Clone, Copy)]
pub(super) struct Filter<'a> {
    pattern: Option<PatternView<'a>>,
    present: Option<&'a [Flag]>,
    width: usize,
    complemented: bool,
}

impl<'a> Filter<'a> {
    pub(super) fn new(SaxpyMask { core, complemented }: &'a SaxpyMask) -> Result<Self> {
        let (pattern, present) = (core.pattern().map(Pattern::host).transpose()?, core.host_present()?);
        Ok(Self { pattern, present, width: core.width, complemented: *complemented })
    }

    /// Moves the allowed ones of a vector's ascending indices to the front, and returns their number.
    fn apply(&self, vector: usize, indices: &mut [u32]) -> usize {
        let (mut kept, mut rest) = (0, self.pattern.map_or(&[][..], |pattern| pattern.vector(vector)));
        for k in 0..indices.len() {
            let index = indices[k];
            let has = if self.pattern.is_some() {
                rest = &rest[host::gallop(rest, index, 1)..];
                rest.first() == Some(&index)
            } else {
                self.present.is_none_or(|present| present[vector * self.width + index as usize].is_set())
            };
            (indices[kept], kept) = (index, kept + usize::from(has ^ self.complemented));
        }
        kept
    }
}

pub(super) struct Indexer<'a> {
    cpu: Cpu,
    operands: Operands<'a>,
    mask: Option<Filter<'a>>,
    spans: Vec<Range<usize>>,
    /// Each level's bitmap, which is clear between vectors, and room to list its words that are not.
    levels: Vec<(Vec<u64>, Vec<u32>)>,
}

impl<'a> Indexer<'a> {
    pub(super) fn new(cpu: Cpu, operands: Operands<'a>, mask: Option<Filter<'a>>) -> Self {
        Self { cpu, operands, mask, spans: Vec::new(), levels: Vec::new() }
    }

    /// The indices of some vectors, and how many each has. `before` is the terms before each vector.
    pub(super) fn piece(&mut self, vectors: Range<usize>, before: &[usize]) -> Result<(Vec<u32>, Vec<u32>)> {
        let Operands { left, right, width, sorts } = self.operands;
        let terms = |vector: usize| before[vector + 1] - before[vector];
        if self.levels.is_empty() && !sorts && vectors.clone().any(|vector| terms(vector) > FEW_TERMS) {
            let level = |k: usize| (width >> (6 * (k + 1))) + 1;
            let levels = (0..LEVELS).map(|k| Ok((host::zeroed(level(k))?, host::zeroed(level(k) + BLOCK)?)));
            self.levels = levels.collect::<Result<_>>()?;
        }
        let first = left.offset(vectors.start);
        self.operands.list_spans(first..left.offset(vectors.end), &mut self.spans);
        let room = vectors.clone().map(|vector| terms(vector).min(width.max(FEW_TERMS))).sum::<usize>();
        let (mut indices, mut lengths, mut len) = (host::zeroed::<u32>(room + BLOCK)?, vec![0; vectors.len()], 0);
        let (spans, levels, mask) = (&self.spans[..], &mut self.levels[..], self.mask);
        self.cpu.vectorised(
            #[inline(always)]
            || {
                for (vector, length) in vectors.zip(&mut lengths).filter(|pair| terms(pair.0) > 0) {
                    let (own, out) =
                        (left.offset(vector) - first..left.offset(vector + 1) - first, &mut indices[len..]);
                    let each_span = own.clone().map(|k| {
                        ask_ahead(right.indices, 1, spans, k);
                        &right.indices[spans[k].clone()]
                    });
                    let count = match terms(vector) {
                        ..=FEW_TERMS => inserted(each_span, out),
                        _ if sorts || own.len() == 1 => sorted(each_span, out),
                        _ => marked(each_span, levels, out),
                    };
                    *length = mask.map_or(count, |mask| mask.apply(vector, &mut out[..count])) as u32;
                    len += *length as usize;
                }
            },
        );
        indices.truncate(len);
        Ok((indices, lengths))
    }
}

#[inline(always)]
fn inserted<'a>(spans: impl Iterator<Item = &'a [u32]>, out: &mut [u32]) -> usize {
    let mut len = 0;
    for span in spans {
        for &index in span {
            let mut at = len;
            while at > 0 && out[at - 1] > index {
                at -= 1;
            }
            if at == 0 || out[at - 1] != index {
                (at..len).rev().for_each(|k| out[k + 1] = out[k]);
                (out[at], len) = (index, len + 1);
            }
        }
    }
    len
}

/// `out` has room for every term.
fn sorted<'a>(spans: impl ExactSizeIterator<Item = &'a [u32]>, out: &mut [u32]) -> usize {
    let single = spans.len() == 1;
    let mut len = 0;
    for span in spans {
        out[len..][..span.len()].copy_from_slice(span);
        len += span.len();
    }
    if single {
        return len;
    }
    out[..len].sort_unstable();
    (1..len).fold(1, |kept, k| {
        out[kept] = out[k];
        kept + usize::from(out[k] != out[kept - 1])
    })
}

#[inline(always)]
fn marked<'a>(spans: impl Iterator<Item = &'a [u32]>, levels: &mut [(Vec<u64>, Vec<u32>)], out: &mut [u32]) -> usize {
    let [(low, low_words), (middle, middle_words), (high, high_words)] = levels else {
        unreachable!("there are three")
    };
    let mut count = 0;
    for span in spans {
        count = mark(span, low, low_words, count);
    }
    let count = mark(&low_words[..count], middle, middle_words, 0);
    let count = mark(&middle_words[..count], high, high_words, 0);
    if count > 1 {
        high_words[..count].sort_unstable();
    }
    let count = drain(&high_words[..count], high, middle_words);
    let count = drain(&middle_words[..count], middle, low_words);
    drain(&low_words[..count], low, out)
}

/// Sets a bit for each item, and adds the words that had none to the `count` that are listed.
#[inline(always)]
fn mark(items: &[u32], bits: &mut [u64], words: &mut [u32], mut count: usize) -> usize {
    for &item in items {
        let word = &mut bits[item as usize / 64];
        (words[count], count) = (item / 64, count + usize::from(*word == 0));
        *word |= 1 << (item % 64);
    }
    count
}

/// Lists and clears the bits of these words, and returns their number.
#[inline(always)]
fn drain(words: &[u32], bits: &mut [u64], out: &mut [u32]) -> usize {
    let mut count = 0;
    for &word in words {
        let mut rest = std::mem::take(&mut bits[word as usize]);
        let end = count + rest.count_ones() as usize;
        loop {
            for place in &mut out[count..count + BLOCK] {
                (*place, rest) = ((word * 64).wrapping_add(rest.trailing_zeros()), rest & rest.wrapping_sub(1));
            }
            count += BLOCK;
            if count >= end {
                break;
            }
        }
        count = end;
    }
    count
}
