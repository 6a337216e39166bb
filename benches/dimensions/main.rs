//! The microseconds of every operation on a few hundred entries, at each dimension: `cargo bench --bench dimensions`.
//! It prints Markdown. Each time is the best of some calls.

mod cases;

use std::time::Instant;

use cases::{CASES, COLUMNS, Operands};
use maskmul::{Engine, Result};

const CALLS: usize = 20;

fn main() -> Result<()> {
    let engine = Engine::new()?;
    let columns = COLUMNS.iter().map(|&column| Operands::new(column, &engine)).collect::<Result<Vec<_>>>()?;
    let titles = COLUMNS.map(|(dimension, origin)| format!("{:.0e}, {origin:?}", dimension as f64));
    println!("| Operation | {} |\n|---|{}", titles.join(" | "), "---|".repeat(titles.len()));
    for (name, case) in CASES {
        print!("| {name} |");
        for operands in &columns {
            let mut best = f64::INFINITY;
            for _ in 0..CALLS {
                let start = Instant::now();
                case(operands, &engine)?;
                best = best.min(start.elapsed().as_secs_f64());
            }
            print!(" {:.1} |", best * 1e6);
        }
        println!();
    }
    Ok(())
}
