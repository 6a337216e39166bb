//! Values in batches that stay in L1: reading them, and putting them through a rule.

use crate::algebra::{DynMonoid, DynSemiring, Scalar, Type, cast_each};
use crate::host::simd::Cpu;
use crate::host::{self, Flag, Scratch, typed, typed_mut, with_same_size_type};
use crate::kernel::EwiseOp;
use crate::storage::HostValues;

/// Items in a batch.
pub(super) const BATCH: usize = 1024;

/// Where a batch's items are.
#[derive(Clone, Copy)]
pub(super) enum Places<'a> {
    From(usize),
    Listed(&'a [usize]),
}

/// Gives an operand's values at any places as a slice.
pub(super) struct Reader<'a> {
    values: HostValues<'a>,
    scratch: Scratch,
}

impl<'a> Reader<'a> {
    pub(super) fn new(values: HostValues<'a>) -> Self {
        Self { values, scratch: Scratch::default() }
    }

    pub(super) fn read(&mut self, places: Places<'_>, len: usize) -> &[u8] {
        let size = self.values.ty.size();
        match places {
            Places::From(start) if !self.values.iso => &self.values.bytes[start * size..][..len * size],
            Places::From(_) => self.repeated(len),
            Places::Listed(list) => self.gather(list[..len].iter().copied()),
        }
    }

    #[inline]
    pub(super) fn gather(&mut self, positions: impl ExactSizeIterator<Item = usize>) -> &[u8] {
        let HostValues { ty, bytes, iso } = self.values;
        if iso {
            return self.repeated(positions.len());
        }
        let out = self.scratch.take(positions.len() * ty.size());
        host::gather(ty.size(), bytes, positions, out);
        out
    }

    fn repeated(&mut self, len: usize) -> &[u8] {
        let bytes = len * self.values.ty.size();
        if self.scratch.capacity() < bytes {
            host::fill(self.values.bytes, self.scratch.take(bytes.next_multiple_of(32)));
        }
        self.scratch.take(bytes)
    }
}

/// The terms of a batch of pairs of values, of which the first is the multiplier's right operand if `flipxy`.
pub(super) fn terms<'a>(
    semiring: &DynSemiring,
    [x, y]: [&'a [u8]; 2],
    flipxy: bool,
    room: &'a mut Scratch,
) -> &'a [u8] {
    let operands = if flipxy { [y, x] } else { [x, y] };
    semiring.multiply.picked_side().map_or_else(
        || {
            let out = room.take(x.len());
            (semiring.multiply.each)(out, operands, [&[]; 2]);
            &*out
        },
        |side| operands[side as usize],
    )
}

/// What turns counts into the sums of that many copies of `term`.
pub(super) fn repeater(add: &DynMonoid, term: Scalar) -> impl Fn(&[u32], &mut [u8]) + Sync {
    let (scaling, ty) = (add.scaling(), term.ty);
    let is_one = scaling.is_some() && term == Scalar::TRUE.cast(ty);
    move |counts, sums| {
        let (bytes, [mut terms, mut room]) = ((Type::U32, bytemuck::cast_slice(counts)), <[Scratch; 2]>::default());
        match scaling {
            _ if is_one => cast_each(bytes, (ty, sums)),
            Some(times) => {
                host::fill(term.bytes(), terms.take(sums.len()));
                (times.each)(sums, [terms.take(counts.len() * ty.size()), converted(bytes, ty, &mut room)], [&[]; 2])
            }
            None => {
                let places = sums.chunks_exact_mut(ty.size()).zip(counts);
                places.for_each(|(sum, &count)| sum.copy_from_slice(add.repeat(term, count.into()).bytes()))
            }
        }
    }
}

/// Computes a [`EwiseOp`].
pub(super) struct Evaluator<'a> {
    cpu: Cpu,
    rule: &'a EwiseOp,
    /// Those of the own and the other values.
    types: [Type; 2],
    operands: [Scratch; 2],
    results: [Scratch; 2],
    lone: Scratch,
    indices: [Vec<i64>; 2],
}

impl<'a> Evaluator<'a> {
    pub(super) fn new(cpu: Cpu, rule: &'a EwiseOp, types: [Type; 2]) -> Self {
        let (operands, results, lone, indices) = Default::default();
        Self { cpu, rule, types, operands, results, lone, indices }
    }

    pub(super) fn is_positional(&self) -> bool {
        self.rule.function.is_positional()
    }

    /// Fills `out` from the own and the other `values`. A positional function needs each one's vector and index in
    /// `slots`. Where `has` says that only one side has a value, that is the result.
    pub(super) fn apply(&mut self, values: [&[u8]; 2], slots: [&[u32]; 2], has: Option<[&[Flag]; 2]>, out: &mut [u8]) {
        let (EwiseOp { function, flipxy, output, layout, .. }, types) = (self.rule, self.types);
        let len = out.len() / output.size();
        if function.is_positional() {
            self.list_indices(slots);
        }
        let (reads, mut rooms) = ([self.rule.reads_scanned(), self.rule.reads_probed()], self.operands.iter_mut());
        let [own, other] = [0, 1].map(|side| match rooms.next().expect("there is one for each side") {
            room if reads[side] => converted((types[side], values[side]), function.ty, room),
            room => room.take(len * function.ty.size()),
        });
        let operands = if *flipxy { [other, own] } else { [own, other] };
        let indices: [&[i64]; 2] = layout.order(&self.indices[0][..], &self.indices[1][..]).into();
        if [function.output, *output] == [function.ty; 2] {
            function.fill(self.cpu, out, operands, indices);
        } else {
            let [first, second] = &mut self.results;
            let results = first.take(len * function.ty.size());
            function.fill(self.cpu, results, operands, indices);
            cast_each((function.output, converted((function.ty, results), function.output, second)), (*output, out));
        }
        for (side, partner) in has.into_iter().flat_map(|[own, other]| [(0, other), (1, own)]) {
            let lone = converted((types[side], values[side]), *output, &mut self.lone);
            with_same_size_type!(output.size(), C => {
                for ((place, &value), &paired) in typed_mut::<C>(out).iter_mut().zip(typed::<C>(lone)).zip(partner) {
                    *place = std::hint::select_unpredictable(paired.is_set(), *place, value);
                }
            });
        }
    }

    fn list_indices(&mut self, slots: [&[u32]; 2]) {
        let firsts: [u64; 2] = self.rule.layout.order(self.rule.first_row, 0).into();
        for (((indices, slots), axis), first) in
            self.indices.iter_mut().zip(slots).zip([&self.rule.major, &self.rule.minor]).zip(firsts)
        {
            indices.clear();
            match &axis.hyperlist {
                None => indices.extend(slots.iter().map(|&slot| (first + u64::from(slot)) as i64)),
                Some(labels) => indices.extend(slots.iter().map(|&slot| (first + labels[slot as usize]) as i64)),
            }
        }
    }
}

/// The items as type `to`, in `room` if they are not that already.
pub(super) fn converted<'a>((from, items): (Type, &'a [u8]), to: Type, room: &'a mut Scratch) -> &'a [u8] {
    if from == to {
        return items;
    }
    let out = room.take(items.len() / from.size() * to.size());
    cast_each((from, items), (to, out));
    out
}
