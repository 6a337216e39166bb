//! The commands that read and write files.

use std::path::Path;

use maskmul::algebra::Type;
use maskmul::graph::Workload;
use maskmul::io::{self, Output};
use maskmul::{Result, with_type};

use crate::report::Report;

pub fn info(path: &Path) -> Result<Report> {
    let matrix = io::read_matrix(path)?;
    with_type!(matrix.element_type(), T => {
        let matrix = matrix.cast::<T>()?;
        let report = Report::of_matrix(&matrix)?.with("format", matrix.format().to_string());
        Ok(report.with("layout", matrix.layout().to_string()).with("iso", matrix.is_iso()))
    })
}

pub fn convert(input: &Path, output: &Path, ty: Option<Type>) -> Result<Report> {
    let (output, matrix) = (Output::new(output)?, io::read_matrix(input)?);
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
