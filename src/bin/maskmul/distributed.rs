//! `mxm` and `triangles` over the ranks of an MPI job.

use std::cell::Cell;

use maskmul::algebra::{Dynamic, Element, Reducer, Type};
use maskmul::dist::{DistGraph, DistMatrix, DistProduct, World};
use maskmul::{Engine, Error, Result, io, with_type};

use crate::args::{Command, GraphCommand, Options, Product};
use crate::product::{Operand, Operands, reduced};
use crate::report::Report;
use crate::summary::{self, Sum};
use crate::timing::timed;

struct Job<'a> {
    world: &'a World,
    engine: Engine,
    options: &'a Options,
}

impl Operand for DistMatrix<'_, Dynamic> {
    fn value_type(&self) -> Result<Type> {
        Ok(self.element_type())
    }

    fn total<T: Element>(&self, monoid: Reducer<T>, engine: &Engine) -> Result<T> {
        self.reduce(monoid, engine)
    }
}

impl Operand for DistProduct<'_, Dynamic> {
    fn value_type(&self) -> Result<Type> {
        self.element_type()
    }

    fn total<T: Element>(&self, monoid: Reducer<T>, engine: &Engine) -> Result<T> {
        self.reduce(monoid, engine)
    }
}

/// Every rank gets the same outcome.
pub fn run(command: &Command, options: &Options, world: &World) -> Result<Report> {
    let job = Job { world, engine: options.engine_builder().gpu_in_turn(world.local_rank()).build()?, options };
    match command {
        Command::Mxm(args) => job.mxm(args),
        Command::Graph(GraphCommand::Triangles { files }) if files.output.is_none() => {
            let graph = DistGraph::read(world, &files.graph, options.edge_rules())?;
            let (triangles, timing) = job.time(|| graph.triangles(&job.engine))?;
            let report = Report::default().with("vertices", graph.vertices()).with("edges", graph.edges());
            Ok(report.with("triangles", triangles).and(timing))
        }
        _ => Err(Error::Invalid("--distributed is for mxm, and for triangles without -o".into())),
    }
}

impl Job<'_> {
    fn mxm(&self, args: &Product) -> Result<Report> {
        let world = self.world;
        let engine = &self.engine;
        if args.output.as_deref().is_some_and(crate::table::is_table_name) {
            return Err(Error::Invalid("--distributed multiplies by index, and writes a matrix, not a table".into()));
        }
        let operands =
            Operands::load(args, |path| DistMatrix::read(world, path, self.options.edge_rules()), DistMatrix::t)?;
        let product = operands.a.mxm(&operands.b, operands.semiring(args)?);
        let product = product.with_options(operands.options(args, DistMatrix::structure, DistMatrix::values));
        drop(operands);
        if let Some(name) = &args.reduce {
            return reduced(args, &product, name, engine, |job| self.time(job));
        }
        let ty = product.element_type()?;
        let (result, timing) = self.time(|| product.eval(engine))?;
        let sums = world.all_gather(&[with_type!(ty, T => Sum::of(&result.local().cast::<T>()?)?)])?.concat();
        let report = summary::of_parts(result.shape(), result.entries()?, &sums, ty).and(timing);
        // Every rank takes part in the gathering, and only rank 0 gets the whole.
        if let Some(output) = &args.output
            && let Some(whole) = result.gather()?
        {
            with_type!(ty, T => io::write(&whole.cast::<T>()?, output))?;
        }
        Ok(report)
    }

    /// Adds to the times what each rank sent in one run, and the most memory that it has had.
    fn time<Out>(&self, job: impl Fn() -> Result<Out>) -> Result<(Out, Report)> {
        let world = self.world;
        let before = Cell::new(0);
        let (out, timing) = timed(&self.engine, self.options, || {
            before.set(world.bytes_sent());
            job()
        })?;
        let figures = world.all_gather(&[world.bytes_sent() - before.get(), peak_bytes().unwrap_or(0)])?;
        let ranks =
            figures.iter().map(|rank| Report::default().with("bytes_sent", rank[0]).with("peak_bytes", rank[1]));
        Ok((out, timing.with("ranks", ranks.collect::<Vec<_>>())))
    }
}

fn peak_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    Some(status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}
