//! The text that NVRTC is given: a template from `jit_templates/` behind a short generated prelude.

use std::fmt::{Display, Write};

use crate::algebra::Type;

macro_rules! templates {
    (headers: $($header:literal)*; $($variant:ident $name:literal,)*) => {
        /// Name and text of everything that a template may include.
        pub(super) const HEADERS: &[(&str, &str)] =
            &[$(($header, include_str!(concat!("../../../jit_templates/", $header)))),*];

        /// A file of kernels.
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub(crate) enum Template { $($variant,)* }

        impl Template {
            pub(super) fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            fn text(self) -> &'static str {
                match self { $(Self::$variant => include_str!(concat!("../../../jit_templates/", $name, ".cu")),)* }
            }
        }
    };
}

templates! {
    headers: "value.cuh" "warp.cuh" "sum.cuh" "pattern.cuh" "scan.cuh" "dot3.cuh" "dot3_route.cuh" "dot3_merge.cuh"
        "dot3_bucket.cuh" "dot3_table.cuh" "dot3_stream.cuh" "rule.cuh" "rows.cuh" "vectors.cuh";
    Compact "compact",
    Copy "copy",
    Dense "dense",
    Dot3Dense "dot3_dense",
    Dot3Phase1 "dot3_phase1",
    Dot3Phase2 "dot3_phase2",
    Dot3Phase3 "dot3_phase3",
    Dot3Split "dot3_split",
    Gemm "gemm",
    Kronecker "kronecker",
    Map "map",
    Pattern "pattern",
    Pull "pull",
    Push "push",
    Reduce "reduce",
    Report "report",
    RowsCopy "rows_copy",
    RowsHeavy "rows_heavy",
    RowsLight "rows_light",
    RowsPlan "rows_plan",
    Select "select",
    TimesDense "times_dense",
    Top "top",
    Transpose "transpose",
    Union "union",
    Visit "visit",
    Zip "zip",
}

/// A template with the declarations that specialise it. Operators arrive as calls to the primitives of `value.cuh`, and
/// their constants as hexadecimal bits. The only text from a user is the CUDA code that a program has for its records.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Source {
    pub(super) template: Template,
    prelude: String,
}

impl Source {
    pub(crate) fn new(template: Template) -> Self {
        Self { template, prelude: String::with_capacity(1024) }
    }

    pub(crate) fn alias(self, name: &str, cuda_type: &str) -> Self {
        self.line(format_args!("using {name} = {cuda_type};"))
    }

    /// An alias for an element type. A source has at most one record, which is declared here.
    pub(crate) fn typed(mut self, name: &str, ty: Type) -> Self {
        if let (Type::Record(record), false) = (ty, self.has_record()) {
            let check = format_args!(
                "static_assert(sizeof(Record) == {}, \"the record has another size in Rust\");",
                ty.size()
            );
            self = self.line(format_args!("struct Record {{ {}\n}};\n{check}", record.cuda_fields));
        }
        self.alias(name, ty.cuda())
    }

    /// Whether it declares a record, and so may hold a user's CUDA text.
    pub(super) fn has_record(&self) -> bool {
        self.prelude.contains("struct Record")
    }

    pub(crate) fn constant(self, name: &str, value: impl Display) -> Self {
        self.line(format_args!("constexpr auto {name} = {value};"))
    }

    /// A function that returns `T`.
    pub(crate) fn function(self, signature: &str, body: impl Display) -> Self {
        self.line(format_args!("__device__ inline T {signature} {{ {body}\n}}"))
    }

    pub(crate) fn and_prelude_of(mut self, other: &Self) -> Self {
        self.prelude += &other.prelude;
        self
    }

    fn line(mut self, line: impl Display) -> Self {
        let _ = writeln!(self.prelude, "{line}");
        self
    }

    pub(super) fn text(&self) -> String {
        let (name, body) = (self.template.name(), self.template.text());
        format!("#include \"value.cuh\"\n{}#line 1 \"{name}.cu\"\n{body}", self.prelude)
    }
}
