//! Sorts indices, each with a number that says where it came from.

/// Fewer keys than this are sorted by comparison.
const MIN_RADIX_KEYS: usize = 192;
const MAX_DIGIT_BITS: u32 = 11;

/// An index in the high half, and its origin in the low.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key(u64);

impl Key {
    #[inline(always)]
    pub(super) fn new(index: u32, origin: u32) -> Self {
        Self(u64::from(index) << 32 | u64::from(origin))
    }

    #[inline(always)]
    pub(super) fn index(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline(always)]
    pub(super) fn origin(self) -> u32 {
        self.0 as u32
    }
}

#[derive(Default)]
pub(super) struct Sorter {
    pub(super) keys: Vec<Key>,
    spare: Vec<Key>,
    places: Vec<u32>,
}

impl Sorter {
    /// Sorts `keys` by their indices, which are below `width`.
    pub(super) fn sort(&mut self, width: usize) {
        if self.keys.len() < MIN_RADIX_KEYS || self.keys.is_sorted() {
            return self.keys.sort_unstable();
        }
        let bits = width.next_power_of_two().ilog2().max(1);
        let passes = bits.div_ceil(MAX_DIGIT_BITS.min(self.keys.len().ilog2()));
        let digit_bits = bits.div_ceil(passes);
        for pass in 0..passes {
            self.sort_by_digit(pass * digit_bits, 1 << digit_bits);
        }
    }

    /// A stable counting sort by the digit that begins at bit `shift` of the index.
    fn sort_by_digit(&mut self, shift: u32, radix: usize) {
        let digit = |key: Key| (key.index() >> shift) as usize & (radix - 1);
        self.places.clear();
        self.places.resize(radix, 0);
        let places = &mut self.places[..radix];
        for &key in &self.keys {
            places[digit(key)] += 1;
        }
        let mut next = 0;
        for place in &mut *places {
            next += std::mem::replace(place, next);
        }
        self.spare.resize(self.keys.len(), Key::default());
        let sorted = &mut self.spare[..];
        for &key in &self.keys {
            let place = &mut places[digit(key)];
            sorted[*place as usize] = key;
            *place += 1;
        }
        std::mem::swap(&mut self.keys, &mut self.spare);
    }
}
