//! The microseconds of operations on a handful of entries, recorded, planned and run: `cargo bench --bench handful`.
//! It prints Markdown. Each time is the best of some rounds of many calls, and counts only with the right entries.

mod cases;

use std::time::Instant;

use cases::{CASES, Case, Operands};
use maskmul::{Engine, Format, Result};

const ROUNDS: usize = 20;
const CALLS: u32 = 200;

fn microseconds(case: Case, entries: u64, operands: &mut Operands, engine: &Engine) -> Result<f64> {
    let mut best = f64::INFINITY;
    for _ in 0..ROUNDS {
        let start = Instant::now();
        for _ in 0..CALLS {
            assert_eq!(case(operands, engine)?, entries);
        }
        best = best.min(start.elapsed().as_secs_f64() * 1e6 / f64::from(CALLS));
    }
    Ok(best)
}

fn main() -> Result<()> {
    let default = Engine::new()?;
    let own_threads = Engine::builder().threads(2).build()?;
    let planned = Engine::builder().direct_limit(0).build()?;
    let mut columns = [
        (&default, Operands::new(16, Format::Sparse, &default)?),
        (&default, Operands::new(10_000_000, Format::Sparse, &default)?),
        (&default, Operands::new(1 << 40, Format::Hypersparse, &default)?),
        (&own_threads, Operands::new(1 << 40, Format::Hypersparse, &default)?),
        (&planned, Operands::new(16, Format::Sparse, &default)?),
    ];
    println!("| Operation | 16 | 10 million | 2^40 | 2^40, `threads(2)` | 16, `direct_limit(0)` |");
    println!("|---|---|---|---|---|---|");
    for &(name, entries, case) in CASES {
        print!("| {name} |");
        for (engine, operands) in &mut columns {
            print!(" {:.2} |", microseconds(case, entries, operands, engine)?);
        }
        println!();
    }
    Ok(())
}
