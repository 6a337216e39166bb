//! Draws a recording's flow of data in Graphviz's DOT.

use std::collections::BTreeSet;

use super::Recording;
use super::recording::Port;

/// A drawing in progress, with a node for each copy and each step.
struct Drawing {
    text: String,
    nodes: usize,
    /// For each slot, the node that wrote it last.
    last_writers: Vec<Option<usize>>,
}

pub(super) fn draw(Recording { program, inputs, outputs, .. }: &Recording) -> String {
    let mut drawing = Drawing { text: String::new(), nodes: 0, last_writers: vec![None; program.slots.len()] };
    let copy = |direction: &str, port: &Port| format!("copy {direction} {} {:?}", port.view.ty(), port.view.shape());
    for port in inputs {
        drawing.add_node(&copy("in", port), &[], Some(port.slot));
    }
    for step in &program.steps {
        let operands = step.job.operands().into_iter();
        let read: Vec<usize> = operands.filter_map(|view| program.slot_of(view).ok()?).collect();
        drawing.add_node(&step.job.name(), &read, Some(step.target_slot));
    }
    for port in outputs {
        drawing.add_node(&copy("out", port), &[port.slot], None);
    }
    format!("digraph pipeline {{\n{}}}\n", drawing.text)
}

impl Drawing {
    /// A node depends on the last writer of the slot that it writes too, since it may change only a part.
    fn add_node(&mut self, label: &str, read: &[usize], written: Option<usize>) {
        let node = self.nodes;
        self.nodes += 1;
        self.text += &format!("  n{node} [shape=box, label={label:?}];\n");
        let sources: BTreeSet<usize> =
            read.iter().chain(&written).filter_map(|&slot| self.last_writers[slot]).collect();
        for source in sources {
            self.text += &format!("  n{source} -> n{node};\n");
        }
        if let Some(slot) = written {
            self.last_writers[slot] = Some(node);
        }
    }
}
