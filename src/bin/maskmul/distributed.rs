//! `mxm` and `triangles` over the ranks of an MPI job.

use std::cell::Cell;

use maskmul::dist::{DistGraph, DistMatrix, World};
use maskmul::io::Output;
use maskmul::{Engine, Error, Result, with_type};
use serde_json::json;

use crate::args::{Command, GraphCommand, GraphFiles, Options, Product};
use crate::product::{expression, folded};
use crate::report::{Report, Sum, timed};

struct Job<'a> {
    world: &'a World,
    engine: Engine,
    options: &'a Options,
}

/// Every rank gets the same outcome, but only rank 0's report is shown.
pub fn run(command: &Command, options: &Options, world: &World) -> Result<Report> {
    let job = Job { world, engine: options.engine_builder().gpu(world.local_rank()).build()?, options };
    let report = match command {
        Command::Mxm(args) => job.mxm(args),
        Command::Graph(GraphCommand::Triangles { files: GraphFiles { graph, output: None } }) => {
            let graph = DistGraph::read(world, graph, options.edge_rules())?;
            let (triangles, timing) = job.time(|| graph.triangles(&job.engine))?;
            let report = Report::default().with("vertices", graph.vertices()).with("edges", graph.edges());
            Ok(report.with("triangles", triangles).and(timing))
        }
        _ => Err(Error::Invalid("--distributed is for mxm, and for triangles without -o".into())),
    };
    Ok(Report::shown_if(world.rank() == 0).and(report?))
}

impl Job<'_> {
    fn mxm(&self, args: &Product) -> Result<Report> {
        let (world, engine) = (self.world, &self.engine);
        let output = args.output.as_deref().filter(|_| world.rank() == 0).map(Output::new).transpose()?;
        let product = expression!(args, |path| DistMatrix::read(world, path, self.options.edge_rules()), DistMatrix::t);
        if let Some(name) = &args.reduce {
            return Ok(folded!(product, name, engine, |job: &dyn Fn() -> _| self.time(job)));
        }
        let (ty, (result, timing)) = (product.element_type()?, self.time(|| product.eval(engine))?);
        let sums = world.all_gather(&[with_type!(ty, T => Sum::of(&result.local().cast::<T>()?)?)])?.concat();
        let report = Report::of_entries(result.shape(), result.entries()?, &sums, ty).and(timing);
        let whole = args.output.as_ref().map(|_| result.gather()).transpose()?.flatten();
        for (output, whole) in output.into_iter().zip(whole) {
            with_type!(ty, T => output.write(&whole.cast::<T>()?))?;
        }
        Ok(report)
    }

    /// Adds to the times what each rank sent in one run, and the most memory that it has had.
    fn time<Out>(&self, job: impl Fn() -> Result<Out>) -> Result<(Out, Report)> {
        let (world, before) = (self.world, Cell::new(0));
        let (out, timing) = timed(&self.engine, self.options, || {
            before.set(world.bytes_sent());
            job()
        })?;
        let figures = world.all_gather(&[world.bytes_sent() - before.get(), peak_bytes().unwrap_or(0)])?;
        let ranks = figures.iter().map(|own| json!({ "bytes_sent": own[0], "peak_bytes": own[1] }));
        Ok((out, timing.with("ranks", ranks.collect::<Vec<_>>())))
    }
}

fn peak_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    Some(status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}
