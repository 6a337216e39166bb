//! What a command prints: named facts, as lines or as one JSON object.

use maskmul::algebra::{Complex64, Number, Numeric, Type};
use maskmul::{Matrix, Result};
use serde_json::{Map, Value};

#[derive(Default)]
pub struct Report(Map<String, Value>);

impl Report {
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.0.insert(name.into(), value.into());
        self
    }

    pub fn and(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    /// The shape, entries and sum of a matrix. Integers are added exactly, and floats in `f64`.
    pub fn of_matrix<T: Numeric>(matrix: &Matrix<T>) -> Result<Self> {
        let (whole, float) =
            matrix.iter()?.fold((0_i128, Complex64::ZERO), |(whole, float), (.., value)| match value.to_number() {
                Number::Signed(x) => (whole + i128::from(x), float),
                Number::Unsigned(x) => (whole + i128::from(x), float),
                Number::Float(x) => (whole, float + x),
                Number::Complex(re, im) => (whole, float + Complex64::new(re, im)),
            });
        let sum = match T::TYPE {
            ty if ty.is_complex() => number(float),
            ty if ty.is_float() => number(float.re),
            _ => serde_json::Number::from_i128(whole).into(),
        };
        let (rows, cols) = matrix.shape();
        Ok(Self::default()
            .with("rows", rows)
            .with("cols", cols)
            .with("entries", matrix.entries())
            .with("sum", sum)
            .with("type", T::TYPE.name()))
    }

    pub fn to_json(&self) -> String {
        Value::Object(self.0.clone()).to_string()
    }

    pub fn to_text(&self) -> String {
        fn text(value: &Value) -> String {
            match value {
                Value::String(words) => words.clone(),
                Value::Array(items) => items.iter().map(|item| format!("\n  {}", text(item))).collect(),
                Value::Object(facts) => facts.values().map(text).collect::<Vec<_>>().join("  "),
                other => other.to_string(),
            }
        }
        let width = self.0.keys().map(String::len).max().unwrap_or(0);
        self.0.iter().map(|(name, value)| format!("{name:width$}  {}", text(value))).collect::<Vec<_>>().join("\n")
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
