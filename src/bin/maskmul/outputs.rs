//! Checks a command's outputs before any work: that each can be written, and spoils no input and no other output.

use std::path::Path;

use maskmul::io::{Destination, Output};
use maskmul::{Error, Result};

use crate::args::{Command, Options};
use crate::table::is_table_name;

/// A table under a name with one of these endings would be mistaken for something else.
const NOT_TABLES: [&str; 5] = ["gz", "zst", "mtx", "npz", "npy"];

/// Where a command's report is printed.
#[derive(Clone, Copy)]
pub enum ReportPlace {
    StandardOutput,
    /// The timeline has standard output.
    StandardError,
    /// The result itself has standard output, or another rank prints the report.
    Nowhere,
}

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Matrix,
    Table,
    Drawing,
    Timeline,
}

impl Content {
    /// A matrix may be written as a table of its entries.
    fn of_result(path: &Path) -> Self {
        if is_table_name(path) { Self::Table } else { Self::Matrix }
    }
}

/// The files that a command reads and writes.
#[derive(Default)]
struct Files<'a> {
    inputs: Vec<&'a Path>,
    outputs: Vec<(&'a Path, Content)>,
}

impl<'a> Files<'a> {
    fn of(command: &'a Command, options: &'a Options) -> Self {
        let mut files = Self::default();
        match command {
            Command::Mxm(product) => {
                files.inputs = vec![&product.a, &product.b];
                files.inputs.extend(product.mask.as_deref());
                if let Some(output) = &product.output {
                    files.outputs.push((output, Content::of_result(output)));
                }
            }
            Command::Graph(command) => {
                files.inputs.push(&command.files().graph);
                files.add_output(command.files().output.as_deref(), Content::Table);
            }
            Command::Info { file, spy } => {
                files.inputs.push(file);
                files.add_output(spy.as_deref(), Content::Drawing);
            }
            Command::Convert { input, output, .. } => {
                files.inputs.push(input);
                files.outputs.push((output, Content::of_result(output)));
            }
            Command::Generate { output, .. } => files.outputs.push((output, Content::Matrix)),
            Command::Devices | Command::Cache { .. } => {}
        }
        files.add_output(options.trace.as_deref(), Content::Timeline);
        files
    }

    fn add_output(&mut self, path: Option<&'a Path>, content: Content) {
        if let Some(path) = path {
            self.outputs.push((path, content));
        }
    }
}

/// Fails if the command must not run. Otherwise says where its report can go without landing inside an output.
pub fn check(command: &Command, options: &Options) -> Result<ReportPlace> {
    let Files { inputs, outputs } = Files::of(command, options);
    let mut report_place = ReportPlace::StandardOutput;
    let mut earlier: Vec<(&Path, Destination)> = Vec::new();
    for (path, content) in outputs {
        let destination = Destination::new(path)?;
        let matrix_output = if content == Content::Matrix { Some(Output::new(path)?) } else { None };
        for input in inputs.iter().filter(|input| destination.overwrites(input)) {
            let is_meant = destination.is_file() && matrix_output.is_some_and(|output| is_update(output, input));
            if !is_meant {
                let verb = if destination.is_file() { "replace" } else { "be added to" };
                return Err(refusal(path, format!("the output would {verb} the input {}", input.display())));
            }
        }
        if content == Content::Table {
            check_table_name(path)?;
        }
        if let Some((other, _)) = earlier.iter().find(|(_, other)| destination.clashes_with(other)) {
            return Err(refusal(path, format!("two outputs would go to one place; the other is {}", other.display())));
        }
        if destination.is_standard_output() {
            report_place = if content == Content::Timeline { ReportPlace::StandardError } else { ReportPlace::Nowhere };
        }
        earlier.push((path, destination));
    }
    Ok(report_place)
}

/// A matrix may replace an input, as in `convert a.mtx a.mtx`, since that is read first and replaced atomically. If the
/// input's name is that of another format, the two names meet only through a link, and that is a slip.
fn is_update(output: Output<'_>, input: &Path) -> bool {
    input == Path::new("-") || output.suits_name(input)
}

fn check_table_name(path: &Path) -> Result<()> {
    let ending = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    if NOT_TABLES.contains(&ending.as_str()) {
        return Err(refusal(path, format!("this output is plain CSV or .jsonl, and not .{ending}")));
    }
    Ok(())
}

fn refusal(path: &Path, cause: String) -> Error {
    Error::File { path: path.into(), line: None, cause }
}
