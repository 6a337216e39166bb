//! Whether two matrices or vectors have the same entries.

use crate::algebra::{Dynamic, Element};
use crate::matrix::Tensor;
use crate::storage::Storage;
use crate::{Result, host, with_type};

impl<T: Element + PartialEq, const AXES: usize> Tensor<T, AXES> {
    /// True if the two have one shape and entries at the same positions, whose values are equal as `T` has it: NaN
    /// equals nothing, and a stored zero is not an absent entry. Formats and layouts make no difference.
    ///
    /// This is `==`, but for an error such as a failed copy from the GPU, which that can only take for `false`.
    pub fn equals(&self, other: &Self) -> Result<bool> {
        let ours = self.storage()?;
        let theirs = other.storage()?;
        if ours.shape() != theirs.shape() || self.entries() != other.entries() {
            return Ok(false);
        }
        let other = Self::wrap(theirs.to_layout(ours.layout)?);
        let theirs = other.storage()?;
        if !have_same_places(ours, theirs)? {
            return Ok(self.triples()?.eq(other.triples()?));
        }

        let our_values = ours.core.values.host()?;
        let their_values = theirs.core.values.host()?;
        let (our_items, our_step) = (host::typed::<T::Pod>(our_values.bytes), our_values.step());
        let (their_items, their_step) = (host::typed::<T::Pod>(their_values.bytes), their_values.step());
        let is_equal =
            |place: usize| T::from_pod(our_items[place * our_step]) == T::from_pod(their_items[place * their_step]);
        let places = ours.core.places();
        if our_values.iso && their_values.iso {
            return Ok(self.entries() == 0 || is_equal(0));
        }
        let present = ours.core.host_present()?;
        let verdicts = host::map_each(host::chunk_ranges(places, host::GRAIN), |mut piece| match present {
            Some(present) => piece.fold(true, |all, place| all & (is_equal(place) | !present[place].is_set())),
            None => piece.all(is_equal),
        });
        Ok(!verdicts.contains(&false))
    }
}

/// True if the two are known to have their entries at the same places, and each place at the same position.
fn have_same_places(ours: &Storage, theirs: &Storage) -> Result<bool> {
    if ours.major.hyperlist != theirs.major.hyperlist || ours.minor.hyperlist != theirs.minor.hyperlist {
        return Ok(false);
    }
    if let (Some(a), Some(b)) = (ours.core.present(), theirs.core.present()) {
        return a.has_items_of(b);
    }
    Ok(match (ours.core.pattern(), theirs.core.pattern()) {
        (Some(a), Some(b)) => a.is(b) || (a.offsets.has_items_of(&b.offsets)? && a.indices.has_items_of(&b.indices)?),
        _ => ours.is_complete(),
    })
}

/// See [`Tensor::equals`].
impl<T: Element + PartialEq, const AXES: usize> PartialEq for Tensor<T, AXES> {
    fn eq(&self, other: &Self) -> bool {
        self.equals(other).unwrap_or(false)
    }
}

/// The two must also have one element type. Records are never equal until they are cast to their own type.
impl<const AXES: usize> PartialEq for Tensor<Dynamic, AXES> {
    fn eq(&self, other: &Self) -> bool {
        self.element_type() == other.element_type()
            && with_type!(
                self.element_type(),
                T in [Bool I8 I16 I32 I64 U8 U16 U32 U64 F32 F64 C32 C64] =>
                    Tensor::<T, AXES>::wrap(self.stored.clone()) == Tensor::wrap(other.stored.clone()),
                else false
            )
    }
}
