//! A core whose format is known. Code that needs one format takes one of these, so it has no other case to handle.
//!
//! They share their arrays with the core that they came from, so converting either way copies nothing.

use crate::storage::{Array, Core, Pattern, Structure, Values};

/// A sparse or hypersparse core.
#[derive(Clone)]
pub(crate) struct Compressed {
    pub(crate) width: usize,
    pub(crate) pattern: Pattern,
    pub(crate) values: Values,
}

/// A bitmap or full core. Index `i` of vector `v` is at place `v * width + i`.
#[derive(Clone)]
pub(crate) struct DenseCore {
    pub(crate) vectors: usize,
    pub(crate) width: usize,
    /// A `bool` for each place, or `None` if the core is full.
    pub(crate) present: Option<Array>,
    pub(crate) nnz: usize,
    pub(crate) values: Values,
}

/// A core, sorted into one of the two kinds of format.
pub(crate) enum CoreFormat {
    Compressed(Compressed),
    Dense(DenseCore),
}

impl Core {
    pub(crate) fn by_format(&self) -> CoreFormat {
        match self.as_compressed() {
            Some(compressed) => CoreFormat::Compressed(compressed),
            None => CoreFormat::Dense(DenseCore {
                vectors: self.vectors,
                width: self.width,
                present: self.present().cloned(),
                nnz: self.nnz(),
                values: self.values.clone(),
            }),
        }
    }

    pub(crate) fn as_compressed(&self) -> Option<Compressed> {
        let pattern = self.pattern()?.clone();
        Some(Compressed { width: self.width, pattern, values: self.values.clone() })
    }
}

impl Compressed {
    pub(crate) fn vectors(&self) -> usize {
        self.pattern.vectors()
    }

    pub(crate) fn nnz(&self) -> usize {
        self.pattern.nnz()
    }

    pub(crate) fn to_core(&self) -> Core {
        self.clone().into()
    }
}

impl DenseCore {
    /// One vector, in which `nnz` of the flags are set.
    pub(crate) fn vector(present: Array, nnz: usize, values: Values) -> Self {
        let width = present.len();
        Self { vectors: 1, width, present: (nnz < width).then_some(present), nnz, values }
    }

    pub(crate) fn places(&self) -> usize {
        self.vectors * self.width
    }

    pub(crate) fn to_core(&self) -> Core {
        self.clone().into()
    }
}

impl From<Compressed> for Core {
    fn from(Compressed { width, pattern, values }: Compressed) -> Self {
        Self::compressed(width, pattern, values)
    }
}

impl From<DenseCore> for Core {
    fn from(DenseCore { vectors, width, present, nnz, values }: DenseCore) -> Self {
        let structure = match present {
            Some(present) => Structure::Bitmap { present, nnz },
            None => Structure::Full,
        };
        Self { vectors, width, structure, values }
    }
}
