//! Carries out an update, `C<M, replace> accum= T`.
//!
//! An update runs as two operations. The first computes the new entries, and finds which of the old ones stay. The
//! second writes their union to the target, in place where it can. They are separate so that the expression, which may
//! share the target's arrays, has been dropped before the target is changed.

use super::direct::Direct;
use super::evaluate::Evaluator;
use super::ewise::{self, BinaryOperator};
use super::{Context, eval, extract, narrow};
use crate::algebra::{Scalar, Type};
use crate::burble::Timer;
use crate::expr::{Assigned, Assignment, Step, Submatrix, Update};
use crate::plan::{Consumer, MaskMatrix, Schedule, Workload, cost};
use crate::storage::{Origin, Storage, Stored, Values};
use crate::{Engine, Result, burble};

/// The two matrices whose union is the updated target.
struct Parts {
    /// The target's entries that stay, or `None` if all do.
    kept: Option<Storage>,
    new: Storage,
    /// What a position that has both gets.
    operator: BinaryOperator,
}

/// What is done with the new entries once they are in the target's shape.
#[derive(Clone, Copy)]
struct Rules<'a> {
    submatrix: Option<&'a Submatrix>,
    mask: Option<&'a MaskMatrix>,
    replace: bool,
    /// True if an old entry that the update reaches stays even though it gets no new value.
    keeps_unmatched: bool,
}

impl<T, const AXES: usize, New> Update<'_, T, AXES, New> {
    /// Makes the change; after an error, there is none. The target keeps its layout. If it is bitmap or full, and its
    /// entries are only added to, the cost follows the new ones. So it does for a large sparse target, unless the update
    /// is to `replace`, if it has a small mask, a few rows, or an accumulator and few entries.
    pub fn run(self, engine: &Engine) -> Result<()> {
        let Self { target, mut assignment, .. } = self;
        let _operation = burble::operation(assignment.name());
        assignment.check(&target.stored)?;
        if let Some(direct) = Direct::new(engine, assignment.method)
            && let Some(change) = direct.prepare_update(&assignment, &target.stored, AXES == 1)
        {
            // The expression may share the target's arrays, which would keep them from being changed in place.
            drop(assignment);
            return direct.finish_update(change, &mut target.stored);
        }
        let Some(old) = narrow::update::reached_entries(&mut assignment, &target.stored, engine)? else {
            return update_whole(&mut target.stored, assignment, AXES == 1, engine);
        };
        let mut new = Stored::from(old.clone());
        update_whole(&mut new, assignment, AXES == 1, engine)?;
        target.stored = narrow::update::edited(&target.stored, &old, new.storage()?)?;
        Ok(())
    }
}

fn update_whole(target: &mut Stored, assignment: Assignment, is_vector: bool, engine: &Engine) -> Result<()> {
    let (parts, had_products) = compute_parts(assignment, target.storage()?, engine)?;
    write_back(target, &parts, is_vector, had_products, engine)
}

/// The parts, and whether a product went into them.
fn compute_parts(assignment: Assignment, target: &Storage, engine: &Engine) -> Result<(Parts, bool)> {
    let mut cores = vec![target.core.clone()];
    if let Some(mask) = &assignment.mask {
        cores.push(mask.stored.unmerged_core().clone());
    }
    let node = match &assignment.assigned {
        Assigned::Scalar(value) => {
            let (rows, cols) = written_shape(assignment.submatrix.as_ref(), target)?;
            let listed = assignment.mask.as_ref().filter(|mask| !mask.complemented);
            let max_work = listed.map_or(rows.saturating_mul(cols), |mask| mask.stored.nnz() as u64);
            let workload = Workload::new(&cores, max_work, &|| Ok(0.0));
            let fill = &mut |context: Context<'_>| fill_parts(context, &assignment, target, *value);
            return Ok((engine.execute(assignment.name(), workload, fill)?, false));
        }
        Assigned::Expression(node) => match (&assignment.mask, &assignment.submatrix) {
            (Some(mask), None) => node.clone().then(Step::Mask(mask.clone())),
            _ => node.clone(),
        },
    };
    let planning = Timer::planning();
    let schedule = Schedule::new(&node, Consumer::Stores)?;
    cores.extend(schedule.cores());
    let cost = || schedule.cost();
    let product_mask_nnz = schedule.max_product_mask_nnz();
    let workload =
        Workload::new(&cores, eval::max_work(&node, assignment.method)?, &cost).with_products(product_mask_nnz);
    drop(planning);
    let parts = engine.execute(assignment.name(), workload.needing_cpu(node.needs_cpu()), &mut |context| {
        let context = Context { method: assignment.method, ..context };
        let entries =
            Evaluator::run(context, &schedule, |evaluator| evaluator.evaluate(&*evaluator.narrowed(&schedule.last)?))?;
        expression_parts(context, &assignment, target, entries)
    })?;
    Ok((parts, product_mask_nnz.is_some()))
}

fn written_shape(submatrix: Option<&Submatrix>, target: &Storage) -> Result<(u64, u64)> {
    submatrix.map_or(Ok(target.shape()), |submatrix| submatrix.shape(target.shape()))
}

fn operator(assignment: &Assignment, target: Type) -> BinaryOperator {
    match assignment.accumulator {
        Some(accumulator) => BinaryOperator { output: target, ..BinaryOperator::new(accumulator) },
        None => BinaryOperator::second(target),
    }
}

/// The parts for an expression that has given `entries`.
fn expression_parts(
    context: Context<'_>,
    assignment: &Assignment,
    target: &Storage,
    entries: Storage,
) -> Result<Parts> {
    let operator = operator(assignment, target.ty());
    let expression_mask = assignment.expression_mask();
    let mask = assignment.mask.as_ref().or(expression_mask.as_ref()).map(MaskMatrix::of).transpose()?;
    let rules = Rules {
        submatrix: assignment.submatrix.as_ref(),
        mask: mask.as_ref(),
        replace: assignment.replace,
        keeps_unmatched: assignment.accumulator.is_some(),
    };
    let Some(submatrix) = rules.submatrix else {
        return Ok(Parts { kept: kept_entries(context, target, &entries, rules)?, new: entries, operator });
    };
    if expression_mask.is_none() {
        let new =
            ewise::restrict_if(context, extract::embed(context, &entries, submatrix, target.shape())?, rules.mask)?;
        return Ok(Parts { kept: kept_entries(context, target, &new, rules)?, new, operator });
    }

    // The mask has the submatrix's shape, as in GxB_subassign. The submatrix is taken out, updated and put back.
    let old = extract::extract(context, target, submatrix)?;
    let kept = kept_entries(context, &old, &entries, Rules { submatrix: None, ..rules })?;
    let updated = ewise::union(context, &kept.unwrap_or(old), &entries, operator)?;
    let new = extract::embed(context, &updated, submatrix, target.shape())?;
    let overwrite = Rules { submatrix: Some(submatrix), mask: None, replace: false, keeps_unmatched: false };
    Ok(Parts {
        kept: kept_entries(context, target, &new, overwrite)?,
        new,
        operator: BinaryOperator::second(target.ty()),
    })
}

/// The parts for writing one value.
fn fill_parts(context: Context<'_>, assignment: &Assignment, target: &Storage, value: Scalar) -> Result<Parts> {
    let mask = assignment.mask.as_ref().map(MaskMatrix::of).transpose()?;
    // Every repeat of an index would write the same value, so it is written once.
    let (rows, cols) = target.shape();
    let submatrix = match &assignment.submatrix {
        Some(submatrix) => Some(Submatrix {
            rows: extract::without_repeats(context, &submatrix.rows, rows)?,
            cols: extract::without_repeats(context, &submatrix.cols, cols)?,
        }),
        None => None,
    };
    let submatrix = submatrix.as_ref();

    let new = if let Some(MaskMatrix { storage, complemented: false }) = &mask {
        let allowed = ewise::true_entries(context, storage)?.with_values(Values::Iso(value));
        match submatrix {
            Some(submatrix) => extract::entries_within(context, &allowed, submatrix)?,
            None => allowed,
        }
    } else {
        let mut full = Storage::full(written_shape(submatrix, target)?, target.layout, Values::Iso(value))?;
        if let Some(submatrix) = submatrix {
            full = extract::embed(context, &full, submatrix, target.shape())?;
        }
        ewise::restrict_if(context, full, mask.as_ref())?
    };
    // Every position that is reached gets the value, so no old entry is left unmatched.
    let rules = Rules { submatrix, mask: mask.as_ref(), replace: assignment.replace, keeps_unmatched: true };
    Ok(Parts { kept: kept_entries(context, target, &new, rules)?, new, operator: operator(assignment, target.ty()) })
}

/// The entries of the target that stay, or `None` if all do. One that `new` overwrites may be left among them.
fn kept_entries(context: Context<'_>, target: &Storage, new: &Storage, rules: Rules<'_>) -> Result<Option<Storage>> {
    let after_replace = match rules.mask {
        Some(mask) if rules.replace => Some(ewise::restrict(context, target, mask)?),
        _ => None,
    };
    let fills_mask = rules.mask.is_some_and(|mask| !mask.complemented && mask.storage.core.nnz() == new.core.nnz());
    if rules.keeps_unmatched || fills_mask {
        return Ok(after_replace);
    }
    let kept = match (rules.submatrix, rules.mask) {
        (Some(submatrix), mask) => {
            let inside = extract::entries_within(context, &MaskMatrix::structure_of(target).storage, submatrix)?;
            let reached = MaskMatrix::structure_of(&ewise::restrict_if(context, inside, mask)?);
            ewise::restrict(context, after_replace.as_ref().unwrap_or(target), &reached.complement())?
        }
        (None, Some(mask)) if !rules.replace => ewise::restrict(context, target, &mask.complement())?,
        (None, _) => Storage::empty(target.shape(), target.layout, target.ty())?,
    };
    Ok(Some(kept))
}

fn write_back(target: &mut Stored, parts: &Parts, is_vector: bool, had_products: bool, engine: &Engine) -> Result<()> {
    let Parts { kept, new, operator } = parts;
    let layout = target.layout();
    let cores = [kept.as_ref().unwrap_or(target.storage()?).core.clone(), new.core.clone()];
    let nnz = cores[0].nnz().saturating_add(cores[1].nnz());
    let cost = || Ok(nnz as f64 * cost::WRITE_BACK_ENTRY);
    // If the product ran in tiles, its write-back does not fit on the GPU either, and goes to the CPU likewise.
    let workload = Workload::new(&cores, nnz as u64, &cost).with_products(had_products.then_some(0));
    // A clone of the target's arrays would keep it from being changed in place.
    drop(cores);

    engine.execute("write back", workload, &mut |context| {
        if kept.is_none() && target.storage()?.is_dense() {
            return ewise::add_into(context, target.storage_mut()?, &context.in_layout(new, layout)?, *operator);
        }
        let mut result = kept.as_ref().unwrap_or(target.storage()?).clone();
        ewise::add_into(context, &mut result, new, *operator)?;
        let origin = if is_vector { Origin::ComputedVector } else { Origin::ComputedMatrix };
        let result = context.conformed(&context.in_layout(&result, layout)?, origin)?;
        // The target is replaced only once no kernel can fail.
        context.kernels.finish()?;
        *target = result.into();
        Ok(())
    })
}
