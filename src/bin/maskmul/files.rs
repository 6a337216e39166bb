//! The commands that describe, convert and make matrix files.

use std::path::Path;

use maskmul::algebra::Type;
use maskmul::graph::Workload;
use maskmul::{Result, io, with_type};

use crate::args::Options;
use crate::report::Report;
use crate::{spy, summary};

pub fn info(path: &Path, drawing: Option<&Path>, options: &Options) -> Result<Report> {
    let (matrix, _labels) = io::read_labelled_matrix(path, options.edge_rules())?;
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
    let matrix = io::read_matrix_with(input, options.edge_rules())?;
    with_type!(ty.unwrap_or(matrix.element_type()), T => {
        let matrix = matrix.cast::<T>()?;
        io::write(&matrix, output)?;
        summary::of_matrix(&matrix)
    })
}

pub fn generate(workload: Workload, oriented: bool, output: &Path) -> Result<Report> {
    let matrix = if oriented { workload.oriented()? } else { workload.matrix()? };
    io::write(&matrix, output)?;
    summary::of_matrix(&matrix)
}
