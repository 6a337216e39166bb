//! The `mxm` command.

use std::collections::HashMap;
use std::path::Path;

use maskmul::algebra::{Dynamic, Semiring, Type};
use maskmul::io::{self, Output};
use maskmul::{AnyMatrix, Result, with_type};

use crate::args::{Options, Product};
use crate::report::{Report, timed};

impl Product {
    /// The operands, transposed as was asked, and the mask's matrix. A file that is named twice is read once.
    pub fn load<M: Clone>(
        &self,
        read: impl Fn(&Path) -> Result<M>,
        transpose: fn(&M) -> M,
    ) -> Result<([M; 2], Option<M>)> {
        let mut loaded = HashMap::new();
        let mut load = |path: &Path, transposed: bool| -> Result<M> {
            let file = path.canonicalize().unwrap_or_else(|_| path.into());
            let matrix = loaded.get(&file).cloned().map_or_else(|| read(path), Ok)?;
            loaded.insert(file, matrix.clone());
            Ok(if transposed { transpose(&matrix) } else { matrix })
        };
        let operands = [load(&self.a, self.transpose_a)?, load(&self.b, self.transpose_b)?];
        Ok((operands, self.mask.as_ref().map(|path| load(path, false)).transpose()?))
    }

    /// `held` is the type that holds both operands.
    pub fn semiring(&self, held: Type) -> Result<Semiring<Dynamic>> {
        // A semiring such as lor_land exists only for bool, so naming it names the type.
        let named = |ty| Semiring::named(&self.semiring, ty);
        named(self.r#type.unwrap_or(if named(held).is_err() && named(Type::Bool).is_ok() { Type::Bool } else { held }))
    }
}

/// The product that was asked for, of matrices on one machine or on many. The two kinds have the same methods.
macro_rules! expression {
    ($args:ident, $read:expr, $transpose:expr) => {{
        let ([a, b], mask) = $args.load($read, $transpose)?;
        let mut product = a.mxm(&b, $args.semiring(a.element_type().promote(b.element_type()))?);
        if let Some(matrix) = mask {
            let mask = if $args.structural { matrix.structure() } else { matrix.values() };
            product = product.mask(if $args.complement { !mask } else { mask });
        }
        let product = $args.method.into_iter().fold(product, |product, method| product.method(method));
        $args.top.into_iter().fold(product, |product, count| product.largest(count))
    }};
}

/// The report on the fold of either kind of product by a named monoid. `$time` takes the job.
macro_rules! folded {
    ($product:ident, $name:ident, $engine:expr, $time:expr) => {{
        let ty = $product.element_type()?;
        let (value, timing) = maskmul::with_type!(ty, T => {
            let monoid: maskmul::algebra::Reducer<T> = $name.parse()?;
            $time(&|| $product.reduce(monoid, $engine).map($crate::report::number))?
        });
        Report::default().with("value", value).with("type", ty.name()).and(timing)
    }};
}

#[cfg(feature = "mpi")]
pub(crate) use {expression, folded};

pub fn mxm(args: &Product, options: &Options) -> Result<Report> {
    let (engine, output) = (options.engine()?, args.output.as_deref().map(Output::new).transpose()?);
    let product = expression!(args, |path| io::read_matrix_with(path, options.edge_rules()), AnyMatrix::t);
    if let Some(name) = &args.reduce {
        return Ok(folded!(product, name, &engine, |job: &dyn Fn() -> _| timed(&engine, options, job)));
    }
    let (result, timing) = timed(&engine, options, || product.eval(&engine))?;
    with_type!(result.element_type(), T => {
        let result = result.cast::<T>()?;
        output.map(|output| output.write(&result)).transpose()?;
        Ok(Report::of_matrix(&result)?.and(timing))
    })
}
