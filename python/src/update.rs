//! `C<M, replace> accum= T`, from the settings that Python's `Update` has gathered.

use maskmul::algebra::{Dynamic, Operator, Type};
use maskmul::{Engine, Error, Result};
use pyo3::prelude::*;

use crate::arrays::{Array, first, with_items};
use crate::expr::{Either, Expr, Mask};
use crate::operators::{Selection, indices};
use crate::tensor::Value;

#[derive(FromPyObject)]
pub(crate) struct Update(Assigned, Option<Py<Mask>>, Option<String>, bool, Option<Region>);

#[derive(FromPyObject)]
enum Assigned {
    Expression(Py<Expr>),
    Scalar(Array),
}

#[derive(FromPyObject)]
struct Region(Option<Selection>, Option<Selection>);

/// The settings that are the same for a matrix and a vector.
struct Settings {
    mask: Option<maskmul::Mask>,
    accumulator: Option<Operator<Dynamic>>,
    replace: bool,
}

impl Update {
    pub(crate) fn run(self, target: &mut Value, engine: &Engine) -> Result<()> {
        let Self(assigned, mask, accumulator, replace, region) = self;
        let new_type = match &assigned {
            Assigned::Expression(expr) => crate::expr::on_either!(&expr.get().0, expr => expr.element_type())?,
            Assigned::Scalar(value) => value.ty,
        };
        let ty: Type = crate::expr::on_either!(&*target, target => target.element_type()).promote(new_type);
        let accumulator = accumulator.map(|name| Operator::named(&name, ty)).transpose()?;
        let settings = Settings { mask: mask.map(|mask| mask.get().0.clone()), accumulator, replace };

        let mismatch = || Err(Error::Domain("a matrix is updated by a matrix, and a vector by a vector".into()));
        match target {
            Either::Matrix(matrix) => {
                let mut update = match assigned {
                    Assigned::Scalar(value) => with_items!(value, value: T => matrix.fill(first::<T>(value))),
                    Assigned::Expression(expr) => match &expr.get().0 {
                        Either::Matrix(expr) => matrix.update(expr),
                        Either::Vector(_) => return mismatch(),
                    },
                };
                if let Some(Region(rows, columns)) = region {
                    update = update.at(indices(rows), indices(columns));
                }
                settings.apply(update).run(engine)
            }
            Either::Vector(vector) => {
                let mut update = match assigned {
                    Assigned::Scalar(value) => with_items!(value, value: T => vector.fill(first::<T>(value))),
                    Assigned::Expression(expr) => match &expr.get().0 {
                        Either::Vector(expr) => vector.update(expr),
                        Either::Matrix(_) => return mismatch(),
                    },
                };
                if let Some(Region(rows, _)) = region {
                    update = update.at(indices(rows));
                }
                settings.apply(update).run(engine)
            }
        }
    }
}

impl Settings {
    fn apply<const AXES: usize>(
        self,
        mut update: maskmul::Update<'_, Dynamic, AXES>,
    ) -> maskmul::Update<'_, Dynamic, AXES> {
        if let Some(mask) = self.mask {
            update = update.mask(mask);
        }
        if let Some(accumulator) = self.accumulator {
            update = update.accum(accumulator);
        }
        if self.replace { update.replace() } else { update }
    }
}
