//! Gives indices to names as they arrive.

use super::{Labels, Name, Names, renumber};

/// Collects names in the order given. They stay ids until one is a label, after which all are labels.
#[derive(Default)]
pub(crate) struct Numbering {
    /// Each name's id, or with labels the index of its label.
    numbers: Vec<u64>,
    labels: Option<Labels>,
}

impl Numbering {
    pub(crate) fn push(&mut self, name: Name<'_>) {
        let number = match (name, &mut self.labels) {
            (Name::Id(id), None) => id,
            (Name::Id(id), Some(labels)) => labels.insert(&id.to_string()),
            (Name::Label(label), Some(labels)) => labels.insert(&label),
            (Name::Label(label), None) => {
                let labels = self.labels.insert(Labels::default());
                for id in &mut self.numbers {
                    *id = labels.insert(&id.to_string());
                }
                labels.insert(&label)
            }
        };
        self.numbers.push(number);
    }

    /// The distinct names, and the index among them of each name that was pushed.
    pub(crate) fn finish(mut self) -> (Names, Vec<u64>) {
        let names = match self.labels {
            Some(labels) => labels.into(),
            None => Names::ascending(renumber(&mut [&mut self.numbers])),
        };
        (names, self.numbers)
    }
}
