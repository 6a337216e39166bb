//! The commands that compute, and their timing.

use std::collections::HashMap;
use std::path::Path;
use std::time::Instant;

use maskmul::algebra::{Reducer, Semiring, Type};
use maskmul::graph::Graph;
use maskmul::io::{self, Output};
use maskmul::{AnyMatrix, Backend, Engine, Expr, Result, with_type};

use crate::args::{Options, Product};
use crate::report::{Report, number};

pub fn triangles(path: &Path, options: &Options) -> Result<Report> {
    let (engine, graph) = (options.engine()?, Graph::read(path)?);
    let (triangles, timing) = timed(&engine, options, || graph.triangles(&engine))?;
    Ok(Report::default()
        .with("vertices", graph.vertices())
        .with("edges", graph.edges())
        .with("triangles", triangles)
        .and(timing))
}

pub fn mxm(args: &Product, options: &Options) -> Result<Report> {
    let (engine, output) = (options.engine()?, args.output.as_deref().map(Output::new).transpose()?);
    let mut loaded = HashMap::new();
    let mut load = |path: &Path, transposed: bool| -> Result<AnyMatrix> {
        let file = path.canonicalize().unwrap_or_else(|_| path.into());
        let matrix = loaded.get(&file).cloned().map_or_else(|| io::read_matrix(path), Ok)?;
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

/// Runs a job once, and then as often as `--repeat` asks. Each result is dropped before the next run's clock starts.
fn timed<Out>(engine: &Engine, options: &Options, job: impl Fn() -> Result<Out>) -> Result<(Out, Report)> {
    let mut seconds = Vec::new();
    let result = loop {
        let start = Instant::now();
        let result = job()?;
        seconds.push(start.elapsed().as_secs_f64());
        if seconds.len() > options.repeat as usize {
            break result;
        }
    };
    let first = seconds[0];
    let repeats = if options.repeat == 0 { &mut seconds[..] } else { &mut seconds[1..] };
    repeats.sort_by(f64::total_cmp);
    let median = repeats[(repeats.len() - 1) / 2].midpoint(repeats[repeats.len() / 2]);
    let report = Report::default()
        .with("backend", engine.last_backend().to_string())
        .with("seconds", median)
        .with("first_seconds", first);
    Ok((
        result,
        if engine.last_backend() == Backend::Gpu {
            report.with("peak_gpu_bytes", engine.peak_gpu_memory())
        } else {
            report
        },
    ))
}
