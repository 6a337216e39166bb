//! The commands that read and write files.

use std::path::Path;

use maskmul::algebra::Type;
use maskmul::graph::Workload;
use maskmul::io::{self, Output};
use maskmul::{Error, Result, with_type};

use crate::args::Options;
use crate::report::Report;
use crate::spy;

/// Fails if `output` cannot be written, or would replace the `input` that it describes.
pub fn check_beside(output: &Path, input: &Path) -> Result<()> {
    if output.canonicalize().is_ok_and(|output| input.canonicalize().is_ok_and(|input| input == output)) {
        return Err(Error::File {
            path: output.into(),
            line: None,
            cause: "the output would replace the input".into(),
        });
    }
    io::check_writable(output)
}

pub fn info(path: &Path, drawing: Option<&Path>, options: &Options) -> Result<Report> {
    drawing.map(|drawing| check_beside(drawing, path)).transpose()?;
    let matrix = io::read_labelled_matrix(path, options.edge_rules())?.0;
    if let Some(drawing) = drawing {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let document = spy::draw(&matrix.filled(true), &name)?;
        io::write_atomically(drawing, |file| svg::write(file, &document))?;
    }
    with_type!(matrix.element_type(), T => {
        let matrix = matrix.cast::<T>()?;
        let report = Report::of_matrix(&matrix)?.with("format", matrix.format().to_string());
        Ok(report.with("layout", matrix.layout().to_string()).with("iso", matrix.is_iso()))
    })
}

pub fn convert(input: &Path, output: &Path, ty: Option<Type>, options: &Options) -> Result<Report> {
    let (output, matrix) = (Output::new(output)?, io::read_matrix_with(input, options.edge_rules())?);
    with_type!(ty.unwrap_or(matrix.element_type()), T => {
        let matrix = matrix.cast::<T>()?;
        output.write(&matrix)?;
        Report::of_matrix(&matrix)
    })
}

pub fn generate(workload: Workload, oriented: bool, output: &Path) -> Result<Report> {
    let output = Output::new(output)?;
    let matrix = if oriented { workload.oriented()? } else { workload.matrix()? };
    output.write(&matrix)?;
    Report::of_matrix(&matrix)
}
