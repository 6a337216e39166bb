//! The commands that describe, convert and make matrix files.

use std::path::Path;

use maskmul::algebra::{Numeric, Type};
use maskmul::graph::Workload;
use maskmul::io::{Destination, EdgeRules};
use maskmul::named::NamedMatrix;
use maskmul::{Error, Layout, Result, io, with_type};

use crate::args::Options;
use crate::report::Report;
use crate::table::{Cell, is_table_name, write_table};
use crate::{spy, summary};

pub fn info(path: &Path, drawing: Option<&Path>, options: &Options) -> Result<Report> {
    let rules = options.edge_rules();
    let matrix = if rules.bipartite {
        io::read_named(path, rules)?.matrix().clone()
    } else {
        io::read_labelled_matrix(path, rules)?.0
    };
    if let Some(drawing) = drawing {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let document = spy::draw(&matrix.filled(true), &name)?;
        io::write_atomically(drawing, |file| svg::write(file, &document))?;
    }
    let report = with_type!(matrix.element_type(), T => summary::of_matrix(&matrix.cast::<T>()?)?);
    Ok(report
        .with("format", matrix.format().to_string())
        .with("layout", matrix.layout().to_string())
        .with("iso", matrix.is_iso()))
}

pub fn convert(input: &Path, output: &Path, ty: Option<Type>, options: &Options) -> Result<Report> {
    let named = io::read_named(input, rules_for(Some(output), options)?)?;
    with_type!(ty.unwrap_or(named.matrix().element_type()), T => {
        let named = named.cast::<T>()?;
        write_named(&named, output)?;
        summary::of_matrix(named.matrix())
    })
}

/// How to read the inputs of a result that goes to `output`. A matrix file has no place for labels.
pub fn rules_for(output: Option<&Path>, options: &Options) -> Result<EdgeRules> {
    let needs_indices = match output {
        Some(output) => !is_table_name(output) && Destination::new(output)?.is_file(),
        None => false,
    };
    Ok(options.edge_rules().indices(needs_indices))
}

/// Writes a table of the entries if the output's name calls for one, or if a stream would lose the names without it.
pub fn write_named<T: Numeric>(named: &NamedMatrix<T>, output: &Path) -> Result<()> {
    if !is_table_name(output) {
        if !named.rows().are_listed() && !named.columns().are_listed() {
            return io::write(named.matrix(), output);
        }
        if Destination::new(output)?.is_file() {
            let cause = "a matrix file has no place for these names of rows and columns; write .csv or .jsonl".into();
            return Err(Error::File { path: output.into(), line: None, cause });
        }
    }
    let by_row = named.matrix().to_layout(Layout::ByRow)?;
    let by_row = NamedMatrix::new(by_row, named.rows().clone(), named.columns().clone())?;
    let entries = by_row.iter()?.map(|(row, column, value)| [row.into(), column.into(), Cell::value(value)]);
    write_table(output, ["row", "column", "value"], entries)
}

pub fn generate(workload: Workload, oriented: bool, output: &Path) -> Result<Report> {
    let matrix = if oriented { workload.oriented()? } else { workload.matrix()? };
    io::write(&matrix, output)?;
    summary::of_matrix(&matrix)
}
