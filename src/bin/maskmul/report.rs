//! What a command prints: named facts, as lines or as one JSON object.

use std::io::Write;
use std::time::Instant;

use maskmul::algebra::{Complex64, Number, Numeric, Plus, Type};
use maskmul::{Backend, Engine, Error, Matrix, Result};
use serde_json::{Map, Value};

use crate::args::Options;

#[derive(Default)]
pub struct Report {
    facts: Map<String, Value>,
    hidden: bool,
}

/// The outcome of writing to standard output. A reader that has gone away is no fault.
pub fn print(written: std::io::Result<()>) -> Result<()> {
    match written {
        Err(cause) if cause.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Error::Io { path: "standard output".into(), cause })
        }
        _ => Ok(()),
    }
}

impl Report {
    pub fn shown_if(shown: bool) -> Self {
        Self { hidden: !shown, ..Self::default() }
    }

    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.facts.insert(name.into(), value.into());
        self
    }

    pub fn and(mut self, more: Self) -> Self {
        self.facts.extend(more.facts);
        self
    }

    /// The shape, entries and sum of a matrix. Integers are added exactly, and floats in `f64`.
    pub fn of_matrix<T: Numeric>(matrix: &Matrix<T>) -> Result<Self> {
        let whole =
            |value: T| if T::TYPE.is_signed() { i128::from(value.cast::<i64>()) } else { value.cast::<u64>().into() };
        let host = Engine::builder().backend(Backend::Cpu).build()?;
        let sum = match T::TYPE {
            ty if ty.is_complex() => number(matrix.cast::<Complex64>()?.reduce(Plus, &host)?),
            ty if ty.is_float() => number(matrix.cast::<f64>()?.reduce(Plus, &host)?),
            _ => {
                let (values, copies) = if matrix.is_iso() { (1, matrix.entries()) } else { (usize::MAX, 1) };
                let sum: i128 = matrix.iter()?.take(values).map(|entry| whole(entry.2)).sum();
                serde_json::Number::from_i128(sum * i128::from(copies)).into()
            }
        };
        let (rows, cols) = matrix.shape();
        Ok(Self::default()
            .with("rows", rows)
            .with("cols", cols)
            .with("entries", matrix.entries())
            .with("sum", sum)
            .with("type", T::TYPE.name()))
    }

    pub fn print(self, json: bool) -> Result<()> {
        let (hidden, text) = (self.hidden, if json { Value::Object(self.facts).to_string() } else { self.to_text() });
        print(if hidden { Ok(()) } else { writeln!(std::io::stdout(), "{text}") })
    }

    fn to_text(&self) -> String {
        fn text(value: &Value) -> String {
            match value {
                Value::String(words) => words.replace(char::is_control, " "),
                Value::Array(items) => items.iter().map(|item| format!("\n  {}", text(item))).collect(),
                Value::Object(facts) => facts.values().map(text).collect::<Vec<_>>().join("  "),
                other => other.to_string(),
            }
        }
        let width = self.facts.keys().map(String::len).max().unwrap_or(0);
        self.facts.iter().map(|(name, value)| format!("{name:width$}  {}", text(value))).collect::<Vec<_>>().join("\n")
    }
}

/// JSON has no NaN or infinity, so those become the strings "nan", "inf" and "-inf".
pub fn number<T: Numeric>(value: T) -> Value {
    match value.to_number() {
        Number::Unsigned(x) if T::TYPE == Type::Bool => (x != 0).into(),
        Number::Signed(x) => x.into(),
        Number::Unsigned(x) => x.into(),
        Number::Float(x) if x.is_finite() => x.into(),
        Number::Float(x) => x.to_string().to_lowercase().into(),
        Number::Complex(re, im) => serde_json::json!({ "re": number(re), "im": number(im) }),
    }
}

/// Runs a job once, and then as often as `--repeat` asks. Each result is dropped before the next run's clock starts.
pub fn timed<Out>(engine: &Engine, options: &Options, job: impl Fn() -> Result<Out>) -> Result<(Out, Report)> {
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
