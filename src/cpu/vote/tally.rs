//! Finds the smallest of the most frequent labels among one vertex's votes.
//!
//! A few votes are compared each with all, in loops of a fixed width that become vector instructions. Of many, a
//! majority is looked for first, since most vertices soon have one. Only without it do they go to a hash table.

use std::hint::select_unpredictable;

use crate::kernel::NO_LABEL;

/// The most votes that are compared each with all. So many items must follow a vertex's votes.
pub(super) const PADDING: usize = 64;

#[derive(Clone, Copy, Default)]
struct Slot {
    label: u32,
    /// It is zero in a slot that is free.
    votes: u32,
}

/// A hash table with linear probing, which is empty between vertices.
#[derive(Default)]
pub(super) struct Tally {
    slots: Vec<Slot>,
}

impl Tally {
    /// The winner of the first `count` of `votes`, or [`NO_LABEL`] if none of them is for a label.
    #[inline(always)]
    pub(super) fn winner(&mut self, votes: &[u32], count: usize) -> u32 {
        if count <= 4 {
            return winner_of_few::<4>(votes, count);
        } else if count <= 16 {
            return winner_of_few::<16>(votes, count);
        }
        let candidate = votes[count / 2];
        let support: u32 = votes[..count].iter().map(|&label| u32::from(label == candidate)).sum();
        if support as usize > count / 2 && candidate != NO_LABEL {
            candidate
        } else if count <= 32 {
            winner_of_few::<32>(votes, count)
        } else if count <= PADDING {
            winner_of_few::<PADDING>(votes, count)
        } else {
            self.winner_of_many(&votes[..count])
        }
    }

    fn winner_of_many(&mut self, votes: &[u32]) -> u32 {
        // A small table is kept nearly empty, because a collision is a mispredicted branch.
        const SPARSE_SLOTS: usize = 4096;
        let size = (8 * votes.len()).min(SPARSE_SLOTS).max(2 * votes.len()).next_power_of_two();
        if self.slots.len() < size {
            self.slots.resize(size, Slot::default());
        }
        let slots = &mut self.slots[..size];
        // A score is a count of votes above the complement of a label, so the winner has the greatest.
        let mut best = 0;
        for &label in votes.iter().filter(|&&label| label != NO_LABEL) {
            let mut place = (u64::from(label).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - size.ilog2())) as usize;
            // The product is zero if the slot is free or is this label's, which takes one branch and not two.
            while u64::from(slots[place].votes) * u64::from(slots[place].label ^ label) != 0 {
                place = (place + 1) & (size - 1);
            }
            let votes = slots[place].votes + 1;
            slots[place] = Slot { label, votes };
            best = best.max(u64::from(votes) << 32 | u64::from(!label));
        }
        slots.fill(Slot::default());
        !(best as u32)
    }
}

#[inline(always)]
fn winner_of_few<const LANES: usize>(votes: &[u32], count: usize) -> u32 {
    let mut labels = *votes.first_chunk::<LANES>().expect("the votes are padded");
    for (label, lane) in labels.iter_mut().zip(0_u32..) {
        *label = select_unpredictable(lane < count as u32, *label, NO_LABEL);
    }
    // The shortest lists are compared in full, which spares a branch on their length.
    let compared = if LANES <= 4 { &labels[..] } else { &votes[..count] };
    let mut support = [0_u32; LANES];
    for &vote in compared {
        for lane in 0..LANES {
            support[lane] += u32::from(labels[lane] == vote);
        }
    }
    let mut most = 0;
    for lane in 0..LANES {
        most = most.max(select_unpredictable(labels[lane] == NO_LABEL, 0, support[lane]));
    }
    let mut winner = NO_LABEL;
    for lane in 0..LANES {
        winner = winner.min(select_unpredictable(support[lane] == most, labels[lane], NO_LABEL));
    }
    winner
}
