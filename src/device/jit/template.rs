//! The files of `jit_templates/`, which are built into the library.

use std::ffi::CStr;

use crate::device::Checks;
use crate::device::libraries::compile::File;

macro_rules! headers {
    ($($folder:literal: $($name:literal)*;)*) => {
        &[$($(File {
            name: concat!($folder, "/", $name, ".cuh"),
            text: include_str!(concat!("../../../jit_templates/", $folder, "/", $name, ".cuh")),
        },)*)*]
    };
}

/// Everything that a template may include.
pub(super) const HEADERS: &[File<'static>] = headers! {
    "common": "axis" "grid" "layout" "monoid" "operator" "pattern" "primitives" "rank_key" "reduce" "scan" "search" "sort" "value" "warp";
    "common": "look_back" "rows" "warp_buffer" "worklist";
    "dependencies": "levels" "pull";
    "components": "forest";
    "dot3": "bucket" "count" "job" "merge" "multiply" "operand" "route" "short" "stream" "table" "terms";
    "ewise": "chain" "cut" "domain" "tile";
    "peel": "rounds";
    "propagate": "frontier";
    "saxpy": "filter" "job" "output" "task" "team" "walk";
    "spmm": "vectors";
};

/// A file of kernels, with what its launchers assume about it. [`template!`] declares one.
pub(crate) struct Template {
    /// Its path below `jit_templates/`.
    pub(crate) path: &'static str,
    pub(crate) text: &'static str,
    pub(crate) kernels: &'static [KernelSignature],
    /// The names and values of constants that Rust has too.
    pub(crate) constants: &'static [(&'static str, usize)],
}

/// A kernel's name, and the check of its parameters.
pub(crate) struct KernelSignature {
    pub(crate) entry: &'static CStr,
    pub(crate) check: fn(&str, &mut Checks),
}

/// Declares a template, with the parameter structs of its kernels, and any constants that must have the same value in
/// the template as they have in Rust.
///
/// ```text
/// template!(static SORT = "transpose/sort.cu", kernels: [CountDigits, MoveByDigit], constants: [DIGIT_BITS]);
/// ```
macro_rules! template {
    (
        $visibility:vis static $name:ident = $path:literal,
        kernels: [$($kernel:ident),* $(,)?]
        $(, constants: [$($constant:ident),* $(,)?])? $(,)?
    ) => {
        $visibility static $name: $crate::device::Template = $crate::device::Template {
            path: $path,
            text: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/jit_templates/", $path)),
            kernels: &[$($crate::device::KernelSignature {
                entry: <$kernel<'static> as $crate::device::Kernel>::ENTRY,
                check: <$kernel<'static> as $crate::device::Parameter>::check,
            }),*],
            constants: &[$($((stringify!($constant), $constant)),*)?],
        };
    };
}
pub(crate) use template;

impl Template {
    /// A name that can be part of a file's, such as `dot3_phase1`.
    pub(super) fn name(&self) -> String {
        self.path.trim_end_matches(".cu").replace('/', "_")
    }

    /// The assertions that the template agrees with its launchers.
    pub(super) fn checks(&self) -> String {
        let mut checks = Checks::default();
        for (name, value) in self.constants {
            checks.assert(format_args!("{name} == {value}"), name, "value");
        }
        for kernel in self.kernels {
            let entry = kernel.entry.to_string_lossy();
            // A kernel's parameters are laid out as the fields of a struct are, and a struct's fields can be named.
            match parameters_as_fields(self.text, &entry) {
                Some(fields) => checks.line(format_args!("struct {entry} {{ {fields} }};")),
                None => checks.line(format_args!("#error there is no KERNEL({entry}, ...)")),
            }
            (kernel.check)(&entry, &mut checks);
        }
        checks.text
    }
}

/// The parameters of `KERNEL(entry, ...)(parameters)`, each ending in a semicolon.
fn parameters_as_fields(text: &str, entry: &str) -> Option<String> {
    let (_, declaration) = text.split_once(&format!("KERNEL({entry},"))?;
    let (signature, _) = declaration.split_once('{')?;
    let (_, list) = signature.trim_end().strip_suffix(')')?.rsplit_once('(')?;
    let mut fields = String::new();
    let mut open_angles = 0;
    for character in list.chars() {
        match character {
            '<' => open_angles += 1,
            '>' => open_angles -= 1,
            _ => {}
        }
        fields.push(if character == ',' && open_angles == 0 { ';' } else { character });
    }
    Some(fields + ";")
}
