//! The parameters of kernels, as Rust structs whose layout the CUDA compiler checks.
//!
//! [`parameters!`] declares a `#[repr(C)]` struct for a kernel's parameter list, or for a CUDA struct in such a list.
//! Every source ends in assertions that each field has the same name, offset and type on both sides. So a launcher that
//! disagrees with its kernel does not compile, on a GPU, on the emulator or in `maskmul cache warm`.

use std::ffi::CStr;
use std::fmt::{Display, Write};

use super::pointer::{Offset, Ptr, PtrMut, Untyped};

/// A type that has a counterpart in CUDA.
pub(crate) trait Parameter {
    /// Where each field begins, if the type is a struct.
    const FIELD_OFFSETS: &'static [usize] = &[];

    /// Asserts that the CUDA type named `cuda` is the counterpart.
    fn check(cuda: &str, checks: &mut Checks);
}

/// The parameter list of one kernel.
pub(crate) trait Kernel: Parameter {
    /// The kernel's name in its template.
    const ENTRY: &'static CStr;
}

/// `Flag` in `common/value.cuh`: a `bool` in a whole word.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Flag(u64);

impl From<bool> for Flag {
    fn from(value: bool) -> Self {
        Self(value.into())
    }
}

/// CUDA text that asserts layouts. A type is named by its path from the kernel, as in `phase1__job__mask`.
#[derive(Default)]
pub(crate) struct Checks {
    pub(super) text: String,
}

impl Checks {
    pub(crate) fn size<T>(&mut self, cuda: &str) {
        self.assert(format_args!("sizeof({cuda}) == {}", size_of::<T>()), cuda, "size");
    }

    /// Checks one field of the struct named `parent`.
    pub(crate) fn field<T: Parameter>(&mut self, parent: &str, name: &str, offset: usize) {
        let cuda = self.alias(parent, name, format_args!("decltype({parent}::{name})"));
        self.assert(format_args!("OFFSET_OF({parent}, {name}) == {offset}"), &cuda, "offset");
        T::check(&cuda, self);
    }

    pub(super) fn assert(&mut self, condition: impl Display, cuda: &str, property: &str) {
        let subject = cuda.replace("__", ".");
        self.line(format_args!("static_assert({condition}, \"{subject} has another {property} in Rust\");"));
    }

    pub(super) fn line(&mut self, line: impl Display) {
        let _ = writeln!(self.text, "{line}");
    }

    fn same_type(&mut self, cuda: &str, expected: impl Display) {
        self.assert(format_args!("is_same<{cuda}, {expected}>"), cuda, "type");
    }

    /// Checks what a pointer points to, or what an array holds, and returns the name of that type.
    fn item<T: Parameter>(&mut self, cuda: &str) -> String {
        let item = self.alias(cuda, "item", format_args!("Inner<{cuda}>::Type"));
        T::check(&item, self);
        item
    }

    fn alias(&mut self, parent: &str, name: &str, definition: impl Display) -> String {
        let alias = format!("{parent}__{name}");
        self.line(format_args!("using {alias} = {definition};"));
        alias
    }
}

macro_rules! counterparts {
    ($($rust:ty => $name:literal,)*) => {$(
        impl Parameter for $rust {
            fn check(cuda: &str, checks: &mut Checks) {
                checks.same_type(cuda, $name);
            }
        }
    )*};
}

counterparts! {
    bool => "bool",
    u32 => "u32",
    u64 => "u64",
    usize => "u64",
    f64 => "double",
    Flag => "Flag",
    Offset => "Offset",
}

impl Parameter for Untyped {
    fn check(_: &str, _: &mut Checks) {}
}

impl<T: Parameter> Parameter for Ptr<'_, T> {
    fn check(cuda: &str, checks: &mut Checks) {
        let item = checks.item::<T>(cuda);
        checks.same_type(cuda, format_args!("const {item}*"));
    }
}

impl<T: Parameter> Parameter for PtrMut<'_, T> {
    fn check(cuda: &str, checks: &mut Checks) {
        let item = checks.item::<T>(cuda);
        checks.same_type(cuda, format_args!("{item}*"));
    }
}

impl<T: Parameter, const N: usize> Parameter for [T; N] {
    fn check(cuda: &str, checks: &mut Checks) {
        let item = checks.item::<T>(cuda);
        checks.same_type(cuda, format_args!("{item}[{N}]"));
    }
}

/// Declares structs that mirror CUDA's, field for field and name for name. `for NAME` makes one the parameter list of
/// the kernel of that name. The fields are as visible as the struct, and must leave no padding.
///
/// ```text
/// parameters! {
///     // KERNEL(cast_items, BLOCK)(const From* items, u64 count, T* out)
///     struct CastItems<'a> for cast_items { items: Ptr<'a, Untyped>, count: usize, out: PtrMut<'a, Untyped> }
/// }
/// ```
macro_rules! parameters {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident $(<$life:lifetime>)? $(for $entry:ident)? {
            $($(#[$field_attribute:meta])* $field:ident: $ty:ty),* $(,)?
        }
    )*) => {$(
        $(#[$attribute])*
        #[derive(Clone, Copy)]
        #[repr(C)]
        $visibility struct $name $(<$life>)? {
            $($(#[$field_attribute])* $visibility $field: $ty,)*
        }

        impl $(<$life>)? $crate::device::Parameter for $name $(<$life>)? {
            const FIELD_OFFSETS: &'static [usize] = &[$(std::mem::offset_of!(Self, $field)),*];

            fn check(cuda: &str, checks: &mut $crate::device::Checks) {
                const { assert!(size_of::<Self>() == 0 $(+ size_of::<$ty>())*, "a parameter struct has padding") };
                checks.size::<Self>(cuda);
                $(checks.field::<$ty>(cuda, stringify!($field), std::mem::offset_of!(Self, $field));)*
            }
        }

        $(impl $crate::device::Kernel for $name<'_> {
            const ENTRY: &'static std::ffi::CStr =
                match std::ffi::CStr::from_bytes_with_nul(concat!(stringify!($entry), "\0").as_bytes()) {
                    Ok(entry) => entry,
                    Err(_) => unreachable!(),
                };
        })?
    )*};
}
pub(crate) use parameters;
