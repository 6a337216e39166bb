//! What the programs that `benches/compare.py` runs have in common: `PROGRAM FILE BACKEND JOB,JOB,... REPEATS`.
//!
//! Such a program prints one JSON object, which has a report for each job.

use std::time::Instant;

use maskmul::algebra::{Numeric, Plus};
use maskmul::{Engine, Expr, Result};
use serde_json::{Map, Value};

pub struct Request {
    pub file: String,
    pub engine: Engine,
    jobs: String,
    repeats: usize,
}

impl Request {
    /// The request and the words that follow it. `cargo bench` alone gives too few words, and gets `None`.
    pub fn from_arguments() -> Result<Option<(Self, Vec<String>)>> {
        let words = Vec::from_iter(std::env::args().skip(1).filter(|word| word != "--bench"));
        let [file, backend, jobs, repeats, rest @ ..] = &words[..] else { return Ok(None) };
        let request = Self {
            file: file.clone(),
            engine: Engine::builder().backend(backend.parse()?).build()?,
            jobs: jobs.clone(),
            repeats: repeats.parse().expect("the repeats are a number"),
        };
        Ok(Some((request, rest.to_vec())))
    }

    /// Prints the report that `run` makes of each job.
    pub fn answer(&self, run: impl Fn(&str) -> Result<Value>) -> Result<()> {
        let reports = self.jobs.split(',').map(|job| Ok((job.into(), run(job)?)));
        println!("{}", Value::Object(reports.collect::<Result<Map<_, _>>>()?));
        Ok(())
    }

    /// The seconds as `maskmul --repeat` counts them, and the last result.
    pub fn time<Out>(&self, job: impl Fn() -> Result<Out>) -> Result<(f64, Out)> {
        let mut seconds = Vec::new();
        loop {
            let start = Instant::now();
            let result = job()?;
            seconds.push(start.elapsed().as_secs_f64());
            if seconds.len() > self.repeats {
                seconds[1..].sort_by(f64::total_cmp);
                return Ok((seconds[self.repeats.div_ceil(2)], result));
            }
        }
    }

    pub fn sum<T: Numeric, const AXES: usize>(&self, values: impl Into<Expr<T, AXES>>) -> Result<f64> {
        values.into().cast::<f64>().reduce(Plus, &self.engine)
    }
}
