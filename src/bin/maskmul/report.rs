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

/// The sum of some values. Integers are added exactly, and floats in `f64`.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Sum {
    exact: i128,
    rounded: Complex64,
}

impl Sum {
    pub fn of<T: Numeric>(matrix: &Matrix<T>) -> Result<Self> {
        let whole =
            |value: T| if T::TYPE.is_signed() { i128::from(value.cast::<i64>()) } else { value.cast::<u64>().into() };
        let (host, mut sum) = (Engine::builder().backend(Backend::Cpu).build()?, Self::default());
        match T::TYPE {
            ty if ty.is_complex() => sum.rounded = matrix.cast::<Complex64>()?.reduce(Plus, &host)?,
            ty if ty.is_float() => sum.rounded.re = matrix.cast::<f64>()?.reduce(Plus, &host)?,
            _ => {
                let (values, copies) = if matrix.is_iso() { (1, matrix.entries()) } else { (usize::MAX, 1) };
                sum.exact = matrix.iter()?.take(values).map(|entry| whole(entry.2)).sum::<i128>() * i128::from(copies);
            }
        }
        Ok(sum)
    }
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

    pub fn of_matrix<T: Numeric>(matrix: &Matrix<T>) -> Result<Self> {
        Ok(Self::of_entries(matrix.shape(), matrix.entries(), &[Sum::of(matrix)?], T::TYPE))
    }

    /// The shape, entries and sum of a matrix, given the sums of its parts.
    pub fn of_entries((rows, cols): (u64, u64), entries: u64, sums: &[Sum], ty: Type) -> Self {
        let rounded: Complex64 = sums.iter().map(|sum| sum.rounded).sum();
        let sum = match ty {
            _ if ty.is_complex() => number(rounded),
            _ if ty.is_float() => number(rounded.re),
            _ => serde_json::Number::from_i128(sums.iter().map(|sum| sum.exact).sum()).into(),
        };
        Self::default()
            .with("rows", rows)
            .with("cols", cols)
            .with("entries", entries)
            .with("sum", sum)
            .with("type", ty.name())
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
