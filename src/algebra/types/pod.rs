//! How elements are read from bytes and written to them, with no unsafe code.
//!
//! Kernels hold values as bytes, and a byte that is neither 0 nor 1 is no `bool`. So loops see their slices as
//! [`Sealed::Pod`], and convert each value. For every other type the conversions are the identity, and compile to
//! nothing.

/// Keeps other crates from implementing [`Element`](crate::algebra::Element), and says how values are kept in bytes.
pub trait Sealed: Copy {
    /// A type with the same bytes, of which any bits are a value: `u8` for `bool`, and any other type itself.
    type Pod: bytemuck::Pod + Send + Sync;

    fn from_pod(pod: Self::Pod) -> Self;

    fn to_pod(self) -> Self::Pod;

    /// This costs nothing, except for `bool`, where it checks every byte. Kernels use `from_pod`.
    fn slice_from_pod(pods: &[Self::Pod]) -> &[Self];
}

/// The items of [`Sealed`] for a type that is its own `Pod`.
macro_rules! own_pod {
    () => {
        type Pod = Self;

        #[inline(always)]
        fn from_pod(pod: Self) -> Self {
            pod
        }

        #[inline(always)]
        fn to_pod(self) -> Self {
            self
        }

        #[inline(always)]
        fn slice_from_pod(pods: &[Self]) -> &[Self] {
            pods
        }
    };
}
pub(super) use own_pod;

impl Sealed for bool {
    type Pod = u8;

    #[inline(always)]
    fn from_pod(pod: u8) -> Self {
        pod != 0
    }

    #[inline(always)]
    fn to_pod(self) -> u8 {
        self.into()
    }

    fn slice_from_pod(pods: &[u8]) -> &[Self] {
        bytemuck::checked::cast_slice(pods)
    }
}

/// A binary function on values as one on their `Pod`s.
#[inline(always)]
pub(in crate::algebra) fn on_pods<T: Sealed>(
    function: impl Fn(T, T) -> T + Copy,
) -> impl Fn(T::Pod, T::Pod) -> T::Pod + Copy {
    #[inline(always)]
    move |x, y| function(T::from_pod(x), T::from_pod(y)).to_pod()
}

#[cfg(test)]
mod tests {
    use crate::algebra::{Function, Lxor, Scalar, Type};

    #[test]
    fn a_byte_that_is_no_bool_is_read_as_true() {
        let mut xor = [9; 3];
        Function::binary::<bool, Lxor>().apply_each(&mut xor, &[2, 255, 0], &[1, 0, 0]);
        assert_eq!(xor, [0, 1, 0]);
        assert_eq!(Scalar::from_bytes(Type::Bool, &[2]).cast(Type::U8).get::<u8>(), 1);
    }
}
