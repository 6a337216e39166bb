//! What a command prints: named facts, as lines or as one JSON object.

use std::fmt::{self, Display};

use maskmul::algebra::{Number, Numeric, Type};
use maskmul::burble::Profile;
use maskmul::named::Name;
use serde::{Serialize, Serializer};

/// Named facts, in the order in which they were added.
#[derive(Default)]
pub struct Report {
    facts: Vec<(String, Fact)>,
}

/// A value in a report. serde_json's own `Value` would sort a record's fields, and has no room for a 128-bit sum.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Fact {
    Missing,
    Truth(bool),
    Integer(i128),
    /// A finite number.
    Float(f64),
    Text(String),
    List(Vec<Fact>),
    Record(Report),
    Profile(Profile),
}

impl Report {
    /// Adds a fact, in place of any earlier one of that name.
    pub fn with(mut self, name: &str, fact: impl Into<Fact>) -> Self {
        match self.facts.iter_mut().find(|(earlier, _)| earlier == name) {
            Some((_, earlier)) => *earlier = fact.into(),
            None => self.facts.push((name.into(), fact.into())),
        }
        self
    }

    /// Adds the facts of another report.
    pub fn and(mut self, more: Self) -> Self {
        for (name, fact) in more.facts {
            self = self.with(&name, fact);
        }
        self
    }

    /// The report as one line of JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("every key is a string") + "\n"
    }

    /// The report as a line for each fact, with the values aligned.
    pub fn to_text(&self) -> String {
        let width = self.facts.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
        self.facts.iter().map(|(name, fact)| format!("{name:width$}  {fact}\n")).collect()
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.facts.iter().map(|(name, fact)| (name, fact)))
    }
}

/// A list has a line for each item, and a record has its values side by side.
impl Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(&text.replace(char::is_control, " ")),
            Self::List(items) => items.iter().try_for_each(|item| write!(f, "\n  {item}")),
            Self::Record(record) => {
                let values: Vec<String> = record.facts.iter().map(|(_, fact)| fact.to_string()).collect();
                f.write_str(&values.join("  "))
            }
            scalar => f.write_str(&serde_json::to_string(scalar).map_err(|_| fmt::Error)?),
        }
    }
}

/// A matrix's value as a fact. A complex one is a record of `re` and `im`.
pub fn number<T: Numeric>(value: T) -> Fact {
    match value.to_number() {
        Number::Unsigned(x) if T::TYPE == Type::Bool => Fact::Truth(x != 0),
        Number::Signed(x) => x.into(),
        Number::Unsigned(x) => x.into(),
        Number::Float(x) => x.into(),
        Number::Complex(re, im) => Report::default().with("re", re).with("im", im).into(),
    }
}

/// JSON has no NaN or infinity, so those become the strings "nan", "inf" and "-inf".
impl From<f64> for Fact {
    fn from(value: f64) -> Self {
        if value.is_finite() { Self::Float(value) } else { Self::Text(value.to_string().to_lowercase()) }
    }
}

macro_rules! integer_facts {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Fact {
            fn from(value: $integer) -> Self {
                Self::Integer(value as i128)
            }
        }
    )*};
}

integer_facts!(i32, i64, i128, u32, u64, usize);

impl From<bool> for Fact {
    fn from(value: bool) -> Self {
        Self::Truth(value)
    }
}

impl From<String> for Fact {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Fact {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<Name<'_>> for Fact {
    fn from(name: Name<'_>) -> Self {
        match name {
            Name::Id(id) => id.into(),
            Name::Label(label) => label.as_ref().into(),
        }
    }
}

impl From<Report> for Fact {
    fn from(record: Report) -> Self {
        Self::Record(record)
    }
}

impl<T: Into<Self>> From<Option<T>> for Fact {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Missing, T::into)
    }
}

impl<T: Into<Self>> From<Vec<T>> for Fact {
    fn from(items: Vec<T>) -> Self {
        Self::List(items.into_iter().map(T::into).collect())
    }
}
