//! Prints a [`Profile`] as a table of time by operation and kernel.

use std::fmt::{self, Display};

use super::{Activity, Profile, Step};

/// Only so many rows are printed, and they are the ones that took longest.
const MAX_ROWS: usize = 50;

pub(super) const UNEXPLAINED: &str = "unexplained";
pub(super) const OUTSIDE_PASSES: &str = "outside its passes";

#[derive(Default)]
struct Row {
    /// An operation has depth 0, a step 1 and a pass 2.
    depth: usize,
    name: &'static str,
    activity: Option<Activity>,
    calls: Option<u64>,
    seconds: f64,
    bytes_per_second: Option<f64>,
}

impl Row {
    fn of_step(step: &Step, depth: usize) -> Self {
        Self {
            depth,
            name: step.name,
            activity: Some(step.activity),
            calls: Some(step.calls),
            seconds: step.seconds,
            bytes_per_second: step.bytes_per_second(),
        }
    }

    fn of_remainder(name: &'static str, depth: usize, seconds: f64) -> Self {
        Self { depth, name, seconds, ..Self::default() }
    }
}

fn longest_first<T>(items: &[T], seconds: impl Fn(&T) -> f64) -> Vec<&T> {
    let mut sorted: Vec<&T> = items.iter().collect();
    sorted.sort_by(|x, y| seconds(y).total_cmp(&seconds(x)));
    sorted
}

impl Profile {
    fn rows(&self) -> Vec<Row> {
        let mut rows = Vec::new();
        for operation in longest_first(&self.operations, |operation| operation.seconds) {
            let calls = Some(operation.calls);
            rows.push(Row { name: operation.name, calls, seconds: operation.seconds, ..Row::default() });
            for step in longest_first(&operation.steps, |step| step.seconds) {
                rows.push(Row::of_step(step, 1));
                for pass in longest_first(&step.passes, |pass| pass.seconds) {
                    rows.push(Row::of_step(pass, 2));
                }
                if !step.passes.is_empty() {
                    rows.push(Row::of_remainder(OUTSIDE_PASSES, 2, step.seconds_outside_passes()));
                }
            }
            rows.push(Row::of_remainder(UNEXPLAINED, 1, operation.unexplained_seconds()));
        }
        rows.push(Row::of_remainder("between operations", 0, self.seconds_between_operations()));
        rows
    }
}

impl Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// A row that took less than this share of the run is left out.
        const MIN_SHARE: f64 = 0.001;

        let rows = self.rows();
        // A row takes at least as long as those under it, so it is printed whenever one of them is.
        let longest_left_out = longest_first(&rows, |row| row.seconds).get(MAX_ROWS).map_or(0.0, |row| row.seconds);
        let min_seconds = longest_left_out.max(MIN_SHARE * self.seconds);
        let (printed, left_out): (Vec<&Row>, Vec<&Row>) = rows.iter().partition(|row| row.seconds > min_seconds);

        write_line(f, ["Operation, step and pass", "Kind", "Calls", "ms", "Share", "GB/s"])?;
        for row in printed.into_iter().chain([&Row::of_remainder("in all", 0, self.seconds)]) {
            let name = format!("{}{}", "  ".repeat(row.depth), row.name);
            let activity = row.activity.map(|activity| activity.to_string()).unwrap_or_default();
            let calls = row.calls.map(|calls| calls.to_string()).unwrap_or_default();
            let milliseconds = format!("{:.3}", row.seconds * 1e3);
            let share = format!("{:.1}%", 100.0 * row.seconds / self.seconds.max(f64::MIN_POSITIVE));
            let bandwidth = row.bytes_per_second.map(|rate| format!("{:.2}", rate / 1e9)).unwrap_or_default();
            write_line(f, [&name, &activity, &calls, &milliseconds, &share, &bandwidth])?;
        }
        if !left_out.is_empty() {
            writeln!(f, "Rows of at most {:.3} ms are left out.", min_seconds * 1e3)?;
        }
        Ok(())
    }
}

fn write_line(f: &mut fmt::Formatter<'_>, cells: [&str; 6]) -> fmt::Result {
    let [name, activity, calls, milliseconds, share, bandwidth] = cells;
    let line = format!("{name:<40} {activity:<11} {calls:>7} {milliseconds:>11} {share:>7} {bandwidth:>8}");
    writeln!(f, "{}", line.trim_end())
}
