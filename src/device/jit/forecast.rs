//! Compiles kernels before they are asked for.
//!
//! Code that is about to need several kernels leaves a *forecast*: a function that lists them. While every kernel is
//! in a cache, no forecast is called. The first kernel that is missing has them all called, and what they list is
//! compiled by background threads, side by side. That work is abandoned when the last forecast ends.

use std::cmp::Reverse;
use std::sync::{Arc, Mutex};

use super::Source;
use super::batch::Batch;
use crate::host::lock;

/// This many of a forecast's first kernels are compiled first, in their own order, so that the work can begin and show
/// which others it needs. The rest are compiled slowest first.
const FIRST_NEEDS: usize = 3;

/// The kernels that some work will ask for, in that order. Some may repeat.
#[derive(Default)]
pub(crate) struct Needs {
    pub(crate) certain: Vec<Source>,
    /// Those that only some values of the operands call for. They are compiled after the others.
    pub(crate) possible: Vec<Source>,
    /// Many variants, of which few will be used. They are compiled ahead only to fill the cache.
    pub(crate) unlikely: Vec<Source>,
}

impl From<Vec<Source>> for Needs {
    fn from(certain: Vec<Source>) -> Self {
        Self { certain, ..Self::default() }
    }
}

impl Needs {
    pub(crate) fn append(&mut self, later: Self) {
        self.certain.extend(later.certain);
        self.possible.extend(later.possible);
        self.unlikely.extend(later.unlikely);
    }

    pub(crate) fn into_sources(self) -> impl Iterator<Item = Source> {
        self.certain.into_iter().chain(self.possible).chain(self.unlikely)
    }
}

/// Lists the needs on a GPU of a compute capability.
type Predict = Box<dyn FnOnce(u32) -> Needs + Send>;

/// The forecasts of one engine.
#[derive(Default)]
pub(crate) struct Forecasts(Mutex<Outlook>);

#[derive(Default)]
struct Outlook {
    /// Each forecast that has not ended, with its number, and with its function until that is called.
    open: Vec<(u64, Option<Predict>)>,
    next_number: u64,
    batch: Option<Arc<Batch>>,
}

/// Kernels may be compiled ahead until this is dropped; see [`Engine::foresee`](crate::Engine::foresee).
#[must_use = "the forecast ends when it is dropped"]
pub struct Forecast<'a> {
    forecasts: &'a Forecasts,
    number: u64,
}

impl Forecasts {
    pub(crate) fn add(&self, predict: impl FnOnce(u32) -> Needs + Send + 'static) -> Forecast<'_> {
        let mut outlook = lock(&self.0);
        let number = outlook.next_number;
        outlook.next_number += 1;
        outlook.open.push((number, Some(Box::new(predict))));
        Forecast { forecasts: self, number }
    }

    /// The work in the background, if a source is part of it.
    pub(super) fn batch_with(&self, source: &Source) -> Option<Arc<Batch>> {
        lock(&self.0).batch.clone().filter(|batch| batch.has(source))
    }

    /// Starts to compile `missing`, and then what is forecast. With no forecast, it starts nothing.
    pub(super) fn start(&self, missing: Option<&Source>, new_batch: impl FnOnce() -> Batch) -> Option<Arc<Batch>> {
        let mut outlook = lock(&self.0);
        if outlook.open.is_empty() {
            return None;
        }
        let batch = outlook.batch.get_or_insert_with(|| Arc::new(new_batch())).clone();
        // The latest forecast is about the work in hand, so it comes first.
        let functions: Vec<Predict> = outlook.open.iter_mut().rev().filter_map(|(_, predict)| predict.take()).collect();
        drop(outlook);

        // The threads work on what is known so far while the next forecast is made.
        batch.add(Vec::from_iter(missing.cloned()).into());
        let mut possible = Vec::new();
        for predict in functions {
            let mut needs = predict(batch.capability());
            // The last kernel is ready soonest if the slowest to compile start first. Those have the longest templates.
            let mut later = needs.certain.split_off(FIRST_NEEDS.min(needs.certain.len()));
            later.sort_by_key(|source| Reverse(source.template.text.len()));
            batch.add([needs.certain, later].concat().into());
            possible.extend(needs.possible);
        }
        batch.add(Needs { possible, ..Needs::default() });
        Some(batch)
    }
}

impl Drop for Forecast<'_> {
    fn drop(&mut self) {
        let mut outlook = lock(&self.forecasts.0);
        outlook.open.retain(|(number, _)| *number != self.number);
        if outlook.open.is_empty()
            && let Some(batch) = outlook.batch.take()
        {
            batch.abandon();
        }
    }
}

impl std::fmt::Debug for Forecast<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Forecast")
    }
}
