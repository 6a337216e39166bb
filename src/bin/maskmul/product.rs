//! The `mxm` command.

use std::collections::HashMap;
use std::path::Path;

use maskmul::algebra::{Dynamic, Reducer, Semiring, Type};
use maskmul::io::{self, Output};
use maskmul::{AnyMatrix, Expr, Result, with_type};

use crate::args::{Options, Product};
use crate::report::{Report, number, timed};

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

pub fn mxm(args: &Product, options: &Options) -> Result<Report> {
    let (engine, output) = (options.engine()?, args.output.as_deref().map(Output::new).transpose()?);
    let ([a, b], mask) = args.load(|path| io::read_matrix_with(path, options.edge_rules()), AnyMatrix::t)?;
    let mask = mask.map(|matrix| if args.structural { matrix.structure() } else { matrix.values() });
    let ring = args.semiring(a.element_type().promote(b.element_type()))?;
    let product = mask
        .into_iter()
        .fold(a.mxm(&b, ring), |product, mask| product.mask(if args.complement { !mask } else { mask }));
    let product = args.method.into_iter().fold(product, Expr::method);
    let product = args.top.into_iter().fold(product, |product, count| product.largest(count));
    let ty = product.element_type()?;
    if let Some(name) = &args.reduce {
        let (value, timing) = with_type!(ty, T => {
            let monoid: Reducer<T> = name.parse()?;
            timed(&engine, options, || product.reduce(monoid, &engine).map(number))?
        });
        return Ok(Report::default().with("value", value).with("type", ty.name()).and(timing));
    }
    let (result, timing) = timed(&engine, options, || product.eval(&engine))?;
    with_type!(ty, T => {
        let result = result.cast::<T>()?;
        output.map(|output| output.write(&result)).transpose()?;
        Ok(Report::of_matrix(&result)?.and(timing))
    })
}
