//! NVIDIA's shared libraries, which are found and loaded at run time: the driver, NVRTC and cuBLAS.
//!
//! A binding crate's loader would take the first library of a fixed list of names, even a stub or a version that the
//! driver cannot run, and its cargo features would fix the CUDA version for every other crate in a user's program.
#![allow(unsafe_code)]

pub(super) mod compile;
pub(super) mod cublas;
pub(super) mod driver;
mod exit;
pub(super) mod nvrtc;
mod search;
pub(super) mod types;

use std::error::Error as _;
use std::fmt::{self, Display};
use std::path::Path;

use libloading::Library;

pub use search::add_library_folder;

/// A version of CUDA, of a driver's support for it, or of one of its libraries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version {
    pub(crate) major: i32,
    pub(crate) minor: i32,
}

impl Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// The major versions of NVRTC and cuBLAS that maskmul works with, in order of preference.
const MAJOR_VERSIONS: [i32; 2] = [13, 12];

/// Loads a library, or gives the loader's reason. A path with no folder is left to the system's own search.
fn open(path: &Path) -> Result<Library, String> {
    // SAFETY: loading runs the library's initialisers. Only files with the names of NVIDIA's libraries are loaded, and
    // only from the folders that the user's environment names.
    unsafe { Library::new(path) }.map_err(|cause| loader_message(&cause))
}

fn loader_message(error: &libloading::Error) -> String {
    match error.source() {
        Some(cause) => cause.to_string(),
        None => error.to_string(),
    }
}

/// Declares a table of a library's functions, with a method for each. All of them return the same type of status.
macro_rules! function_table {
    (
        $(#[$doc:meta])*
        struct $table:ident -> $status:ty {
            $(fn $name:ident($($parameter:ident: $ty:ty),* $(,)?);)*
        }
    ) => {
        $(#[$doc])*
        #[allow(non_snake_case)]
        pub(in crate::device) struct $table {
            $($name: unsafe extern "C" fn($($ty),*) -> $status,)*
            /// The functions are valid for as long as this stays loaded.
            _library: libloading::Library,
        }

        #[allow(non_snake_case, clippy::too_many_arguments)]
        impl $table {
            /// Looks up every function, or says which one is missing.
            fn resolve(library: libloading::Library) -> std::result::Result<Self, String> {
                Ok(Self {
                    $($name: {
                        // SAFETY: the function has this signature in every version of the library that exports it.
                        let symbol = unsafe { library.get(stringify!($name)) };
                        *symbol.map_err(|cause| super::loader_message(&cause))?
                    },)*
                    _library: library,
                })
            }

            $(
                /// # Safety
                /// The arguments must be as NVIDIA's manual requires.
                pub(in crate::device) unsafe fn $name(&self, $($parameter: $ty),*) -> $status {
                    // SAFETY: the caller's contract.
                    unsafe { (self.$name)($($parameter),*) }
                }
            )*
        }
    };
}
use function_table;
