//! The text that NVRTC is given: a short generated prelude, a template, and the assertions about its parameters.

use std::fmt::{self, Debug, Display, Write};
use std::hash::{Hash, Hasher};

use super::Template;
use crate::algebra::Type;

/// The declarations that specialise a template. Operators arrive as calls to `common/primitives.cuh`, and their
/// constants as hexadecimal bits. The only text from a user is the CUDA code that a program has for its records.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Prelude {
    declarations: String,
    /// The names and sizes of the template's own structs that a launcher allocates.
    sizes: Vec<(&'static str, usize)>,
    has_record: bool,
}

impl Prelude {
    pub(crate) fn new() -> Self {
        // Every launch builds a prelude, so it begins with room for a long one.
        Self { declarations: String::with_capacity(1024), sizes: Vec::new(), has_record: false }
    }

    /// `using name = cuda_type;`
    pub(crate) fn alias(self, name: &str, cuda_type: &str) -> Self {
        self.line(format_args!("using {name} = {cuda_type};"))
    }

    /// An alias for an element type.
    pub(crate) fn element(self, name: &str, ty: Type) -> Self {
        self.declare(ty).alias(name, ty.cuda())
    }

    /// Declares a type if it is a record. A prelude has at most one, which is declared when it is first named.
    pub(crate) fn declare(mut self, ty: Type) -> Self {
        if let Type::Record(record) = ty
            && !self.has_record
        {
            let size = ty.size();
            self.has_record = true;
            self = self.line(format_args!("struct Record {{ {}\n}};", record.cuda_fields)).line(format_args!(
                "static_assert(sizeof(Record) == {size}, \"the record has another size in Rust\");"
            ));
        }
        self
    }

    /// Includes a header, for declarations that build on it.
    pub(crate) fn include(self, header: &str) -> Self {
        self.line(format_args!("#include \"{header}\""))
    }

    /// A struct with another prelude's declarations, which are aliases and [static members](Self::member).
    pub(crate) fn structure(self, name: &str, members: Self) -> Self {
        self.line(format_args!("struct {name} {{\n{}}};", members.declarations))
    }

    /// A static member of a [struct](Self::structure).
    pub(crate) fn member(self, declaration: impl Display) -> Self {
        self.line(format_args!("static {declaration}"))
    }

    /// `constexpr bool name = value;`
    pub(crate) fn flag(self, name: &str, value: bool) -> Self {
        self.line(format_args!("constexpr bool {name} = {value};"))
    }

    /// `constexpr int name = value;`
    pub(crate) fn int(self, name: &str, value: usize) -> Self {
        self.line(format_args!("constexpr int {name} = {value};"))
    }

    /// `constexpr u32 name = value;`
    pub(crate) fn unsigned(self, name: &str, value: usize) -> Self {
        self.line(format_args!("constexpr u32 {name} = {value};"))
    }

    /// A function that returns `T`.
    pub(crate) fn function(self, signature: &str, body: impl Display) -> Self {
        self.function_giving("T", signature, body)
    }

    /// A function that returns another type.
    pub(crate) fn function_giving(self, cuda_type: &str, signature: &str, body: impl Display) -> Self {
        self.line(format_args!("__device__ inline {cuda_type} {signature} {{ {body}\n}}"))
    }

    /// Asserts the size of one of the template's structs, where that depends on the prelude.
    pub(crate) fn assert_size(mut self, cuda_type: &'static str, bytes: usize) -> Self {
        self.sizes.push((cuda_type, bytes));
        self
    }

    /// These declarations, and then another prelude's.
    pub(crate) fn and(mut self, other: &Self) -> Self {
        self.declarations += &other.declarations;
        self.sizes.extend(&other.sizes);
        self.has_record |= other.has_record;
        self
    }

    fn line(mut self, line: impl Display) -> Self {
        let _ = writeln!(self.declarations, "{line}");
        self
    }
}

/// A template with a prelude: everything that a module is compiled from.
#[derive(Clone)]
pub(crate) struct Source {
    pub(super) template: &'static Template,
    prelude: Prelude,
}

impl Template {
    pub(crate) fn with(&'static self, prelude: Prelude) -> Source {
        Source { template: self, prelude }
    }
}

impl Source {
    /// True if it declares a record, and so may hold a user's CUDA text.
    pub(super) fn has_record(&self) -> bool {
        self.prelude.has_record
    }

    pub(super) fn text(&self) -> String {
        let Template { path, text, .. } = self.template;
        let mut lines = vec![
            format!("#include \"common/primitives.cuh\"\n{}", self.prelude.declarations),
            format!("#line 1 \"{path}\"\n{text}"),
            "#include \"common/layout.cuh\"".into(),
            format!("#line 1 \"the checks of {path}\"\nnamespace layout {{\n{}}}", self.template.checks()),
        ];
        for (name, bytes) in &self.prelude.sizes {
            lines.push(format!("static_assert(sizeof({name}) == {bytes}, \"{name} has another size in Rust\");"));
        }
        lines.join("\n") + "\n"
    }
}

impl Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} with\n{}", self.template.path, self.prelude.declarations)
    }
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        self.template.path == other.template.path && self.prelude == other.prelude
    }
}

impl Eq for Source {}

impl Hash for Source {
    fn hash<State: Hasher>(&self, state: &mut State) {
        self.template.path.hash(state);
        self.prelude.hash(state);
    }
}
