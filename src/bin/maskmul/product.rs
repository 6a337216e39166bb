//! The `mxm` command.

use std::collections::HashMap;
use std::path::Path;

use maskmul::algebra::{Reducer, Semiring, Type};
use maskmul::io::{self, Output};
use maskmul::{AnyMatrix, Expr, Result, with_type};

use crate::args::{Options, Product};
use crate::report::{Report, number, timed};

pub fn mxm(args: &Product, options: &Options) -> Result<Report> {
    let (engine, output) = (options.engine()?, args.output.as_deref().map(Output::new).transpose()?);
    let mut loaded = HashMap::new();
    let mut load = |path: &Path, transposed: bool| -> Result<AnyMatrix> {
        let file = path.canonicalize().unwrap_or_else(|_| path.into());
        let matrix = loaded.get(&file).cloned().map_or_else(|| io::read_matrix_with(path, options.edge_rules()), Ok)?;
        loaded.insert(file, matrix.clone());
        Ok(if transposed { matrix.t() } else { matrix })
    };
    let (a, b) = (load(&args.a, args.transpose_a)?, load(&args.b, args.transpose_b)?);
    let mask = args.mask.as_ref().map(|path| load(path, false)).transpose()?.map(|matrix| {
        let mask = if args.structural { matrix.structure() } else { matrix.values() };
        if args.complement { !mask } else { mask }
    });
    // A semiring such as lor_land exists only for bool, so naming it names the type.
    let held = a.element_type().promote(b.element_type());
    let logical = Semiring::named(&args.semiring, held).is_err() && Semiring::named(&args.semiring, Type::Bool).is_ok();
    let ring = Semiring::named(&args.semiring, args.r#type.unwrap_or(if logical { Type::Bool } else { held }))?;
    let product = mask.into_iter().fold(a.mxm(&b, ring), |product, mask| product.mask(mask));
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
