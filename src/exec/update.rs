//! The write-back that every operation shares: accumulate, then mask, then replace.

use super::context::{Context, Filter};
use super::elementwise::Pairing;
use super::expr::Expr;
use super::indices::Indices;
use super::node::{Node, Step, check_mask, check_operands, check_same_shape};
use super::placement::Demand;
use super::plan::Method;
use super::work;
use crate::algebra::{Element, Function, IntoOperator, Scalar};
use crate::error::ensure;
use crate::matrix::{Mask, Tensor};
use crate::storage::{Storage, Values};
use crate::{Engine, Result};

/// `C<M, replace> accum= T`, waiting to be [`run`](Self::run).
///
/// Where the mask allows, `C` takes the entries of `T` and loses its others; or with an accumulator keeps those, and
/// combines the two where both have one. Where it forbids, `C` stays as it is, or with `replace` is emptied.
///
/// ```
/// use maskmul::algebra::{Min, Plus};
/// use maskmul::{Engine, Matrix};
///
/// let roads = Matrix::from_triples((3, 3), [(0, 1, 2.0), (1, 2, 3.0), (0, 2, 9.0)])?;
/// let mut best = roads.clone();
/// best.update(best.mxm(&roads, (Min, Plus))).accum(Min).run(&Engine::new()?)?;
/// assert_eq!(best.get(0, 2)?, Some(5.0));
/// # Ok::<(), maskmul::Error>(())
/// ```
#[must_use = "nothing is changed until `run` is called"]
pub struct Update<'a, T, const AXES: usize> {
    target: &'a mut Tensor<T, AXES>,
    write: Write,
}

#[derive(Clone)]
struct Write {
    new: New,
    method: Option<Method>,
    region: Option<[Indices; 2]>,
    mask: Option<Mask>,
    accumulator: Option<Function>,
    replace: bool,
}

#[derive(Clone)]
enum New {
    Entries(Node),
    Everywhere(Scalar),
}

impl<T, const AXES: usize> Tensor<T, AXES> {
    /// Writes an expression's entries to this, cast to its type. The expression may read this very matrix.
    pub fn update<U>(&mut self, entries: impl Into<Expr<U, AXES>>) -> Update<'_, T, AXES> {
        let Expr { node, method, .. } = entries.into();
        Update::new(self, New::Entries(node), method)
    }

    /// Writes one value to every position, or to those of a mask or a region.
    pub fn fill<U: Element>(&mut self, value: U) -> Update<'_, T, AXES> {
        Update::new(self, New::Everywhere(Scalar::of(value)), None)
    }
}

impl<'a, T, const AXES: usize> Update<'a, T, AXES> {
    fn new(target: &'a mut Tensor<T, AXES>, new: New, method: Option<Method>) -> Self {
        Self { target, write: Write { new, method, region: None, mask: None, accumulator: None, replace: false } }
    }

    /// The mask, of the target's shape. By default it is the one that the expression ends with, if any.
    pub fn mask(mut self, mask: Mask) -> Self {
        self.write.mask = Some(mask);
        self
    }

    /// Combines entries as `accumulator(old, new)`. An entry with no partner does not go through it.
    pub fn accum(mut self, accumulator: impl IntoOperator<T>) -> Self {
        self.write.accumulator = Some(accumulator.into_operator().function);
        self
    }

    /// Removes the entries that the mask forbids.
    pub fn replace(mut self) -> Self {
        self.write.replace = true;
        self
    }

    /// Makes the change; after an error, there is none. The target keeps its layout. If it is bitmap or full, and its
    /// entries are only added to, the cost follows the new ones.
    pub fn run(self, engine: &Engine) -> Result<()> {
        let Self { target, write } = self;
        let (name, pairing, mut cores) =
            (write.name(), write.pairing(target.storage()?)?, vec![target.storage()?.core.clone()]);
        write.list_cores(&mut cores)?;
        let seconds = || write.node().map_or(Ok(0.0), work::core_seconds);
        let listed = write.node().and_then(Node::listed);
        let (kept, new) = engine.execute(name, Demand::of(&cores, &seconds).with_products(listed), &mut |context| {
            write.parts(Context { method: write.method, ..context }, target.storage()?)
        })?;
        // Nothing here may still share the target's data, or it would be copied.
        drop(write);
        cores = vec![kept.as_ref().unwrap_or(target.storage()?).core.clone(), new.core.clone()];
        let (layout, entries) = (target.stored.base().layout, cores.iter().map(|core| core.nnz() as f64).sum::<f64>());
        let seconds = || Ok(entries * work::ENTRY_SECONDS);
        let demand = Demand::of(&{ cores }, &seconds).with_products(listed.map(|_| 0));
        engine.execute("write back", demand, &mut |context| {
            let mut result = match &kept {
                None if target.storage()?.core.pattern().is_none() => {
                    return context.unite(target.stored.storage_mut()?, &context.in_layout(&new, layout)?, pairing);
                }
                kept => kept.as_ref().unwrap_or(target.storage()?).clone(),
            };
            context.unite(&mut result, &new, pairing)?;
            let result = context.conformed(&context.in_layout(&result, layout)?, AXES == 1)?;
            context.finish().map(|()| target.stored = result.into())
        })
    }
}

impl<T> Update<'_, T, 2> {
    /// Writes entry `(i, j)` to `(rows[i], columns[j])`, and changes nothing else unless it is to
    /// [`replace`](Self::replace). No index may repeat. A mask that the expression ends with is of the region's shape,
    /// and then `replace` too stays within the region.
    pub fn at(mut self, rows: impl Into<Indices>, columns: impl Into<Indices>) -> Self {
        self.write.region = Some([rows.into(), columns.into()]);
        self
    }
}

impl<T> Update<'_, T, 1> {
    /// Writes entry `i` to `indices[i]`, as for a matrix.
    pub fn at(mut self, indices: impl Into<Indices>) -> Self {
        self.write.region = Some([indices.into(), (..).into()]);
        self
    }
}

impl Write {
    fn node(&self) -> Option<&Node> {
        if let New::Entries(node) = &self.new { Some(node) } else { None }
    }

    fn name(&self) -> &'static str {
        self.node().filter(|_| self.region.is_none()).map_or("assign", Node::name)
    }

    /// The mask that the expression ends with, if that is the write's.
    fn own_mask(&self) -> Option<&Mask> {
        if let (None, Some(Step::Mask(mask))) = (&self.mask, self.node()?.steps.last()) { Some(mask) } else { None }
    }

    fn list_cores(&self, cores: &mut Vec<crate::storage::Core>) -> Result<()> {
        cores.extend(self.mask.as_ref().map(|mask| mask.stored.storage()).transpose()?.map(|mask| mask.core.clone()));
        self.node().map_or(Ok(()), |node| node.list_cores(cores))
    }

    /// Checks the write, and gives what unites the two [`parts`](Self::parts).
    fn pairing(&self, target: &Storage) -> Result<Pairing> {
        let whole = ("the target", target.shape());
        let place = self
            .region
            .as_ref()
            .map_or(Ok(whole), |region| Indices::shape(region, whole.1).map(|shape| ("the region", shape)))?;
        let ty = match &self.new {
            New::Entries(node) => node
                .facts()
                .and_then(|facts| check_same_shape(("the result", facts.shape), place).map(|()| facts.ty))?,
            New::Everywhere(value) => value.ty,
        };
        self.mask.iter().try_for_each(|mask| check_mask(mask, whole))?;
        ty.check_cast(target.ty())?;
        let Some(function) = self.accumulator else { return Ok(Pairing::other(target.ty())) };
        ensure!(!function.is_positional(), "{function} is positional, so it cannot be an accumulator");
        check_operands(&function, [target.ty(), ty]).and(function.output.check_cast(target.ty()))?;
        let within_region = self.region.is_some() && self.own_mask().is_some();
        Ok(if within_region {
            Pairing::other(target.ty())
        } else {
            Pairing { output: target.ty(), ..Pairing::new(function) }
        })
    }

    /// The entries of the target that stay, unless all do, and the new ones.
    fn parts(&self, context: Context<'_>, target: &Storage) -> Result<(Option<Storage>, Storage)> {
        if let (Some(region), Some(_)) = (&self.region, self.own_mask()) {
            let (inner, old) = (Self { region: None, ..self.clone() }, context.extract(target, region)?);
            let (kept, new) = inner.parts(context, &old)?;
            let new =
                New::Entries(Node::leaf(context.union([&kept.unwrap_or(old.clone()), &new], inner.pairing(&old)?)?));
            return Self { new, accumulator: None, replace: false, ..self.clone() }.parts(context, target);
        }
        let mask = self.mask.as_ref().or(self.own_mask()).map(Filter::of).transpose()?;
        let allowed = |matrix: Storage| mask.iter().try_fold(matrix, |matrix, mask| context.restrict(&matrix, mask));
        let embedded = |matrix: &Storage, region| context.embed(matrix, region, target.shape());
        let new = match (&self.new, &self.region, &mask) {
            (New::Entries(node), None, _) => {
                context.evaluate(&self.mask.iter().cloned().map(Step::Mask).fold(node.clone(), Node::then))?
            }
            (New::Entries(node), Some(region), _) => allowed(embedded(&context.evaluate(node)?, region)?)?,
            (New::Everywhere(value), region, Some(Filter { storage, complemented: false })) => {
                let filled = context.true_entries(storage)?.with_values(Values::Iso(*value));
                region.iter().try_fold(filled, |filled, region| context.within(&filled, region))?
            }
            (New::Everywhere(value), region, _) => {
                let shape =
                    region.as_ref().map_or(Ok(target.shape()), |region| Indices::shape(region, target.shape()))?;
                let full = Storage::full(shape, target.layout, Values::Iso(*value))?;
                allowed(region.iter().try_fold(full, |full, region| embedded(&full, region))?)?
            }
        };

        let kept = (self.replace && mask.is_some()).then(|| allowed(target.clone())).transpose()?;
        let covers = mask.as_ref().is_some_and(|mask| !mask.complemented && mask.storage.core.nnz() == new.core.nnz());
        let kept = match (&self.region, &mask) {
            _ if self.accumulator.is_some() || self.node().is_none() || covers => kept,
            (Some(region), _) => {
                let doomed = allowed(context.within(&Filter::structure(target, false).storage, region)?)?;
                Some(context.restrict(kept.as_ref().unwrap_or(target), &Filter::structure(&doomed, true))?)
            }
            (None, Some(mask)) if !self.replace => Some(context.restrict(target, &mask.inverted())?),
            (None, _) => Some(Storage::empty(target.shape(), target.layout, target.ty())?),
        };
        Ok((kept, new))
    }
}
