//! The `mxm` command.

use std::collections::HashMap;
use std::ops::Not;
use std::path::{Path, PathBuf};

use maskmul::algebra::{Dynamic, Element, Reducer, Semiring, Type};
use maskmul::named::NamedMatrix;
use maskmul::{AnyMatrix, Engine, Expr, Format, ProductOptions, Result, burble, io, with_type};

use crate::args::{Options, Product};
use crate::report::{Fact, Report, number};
use crate::timing::timed;
use crate::{default_type, files, summary};

/// A matrix or a product, on one machine or shared among ranks.
pub trait Operand {
    fn value_type(&self) -> Result<Type>;
    fn total<T: Element>(&self, monoid: Reducer<T>, engine: &Engine) -> Result<T>;
}

impl Operand for AnyMatrix {
    fn value_type(&self) -> Result<Type> {
        Ok(self.element_type())
    }

    fn total<T: Element>(&self, monoid: Reducer<T>, engine: &Engine) -> Result<T> {
        self.reduce(monoid, engine)
    }
}

impl Operand for Expr<Dynamic, 2> {
    fn value_type(&self) -> Result<Type> {
        self.element_type()
    }

    fn total<T: Element>(&self, monoid: Reducer<T>, engine: &Engine) -> Result<T> {
        self.reduce(monoid, engine)
    }
}

/// The matrices of a product, with A and B transposed as was asked.
pub struct Operands<M> {
    pub a: M,
    pub b: M,
    pub mask: Option<M>,
}

impl<M: Clone> Operands<M> {
    /// A file that is named twice is read once.
    pub fn load(args: &Product, read: impl Fn(&Path) -> Result<M>, transpose: fn(&M) -> M) -> Result<Self> {
        let mut loaded: HashMap<PathBuf, M> = HashMap::new();
        let mut load = |path: &Path| -> Result<M> {
            let file = path.canonicalize().unwrap_or_else(|_| path.into());
            if let Some(matrix) = loaded.get(&file) {
                return Ok(matrix.clone());
            }
            let matrix = read(path)?;
            loaded.insert(file, matrix.clone());
            Ok(matrix)
        };
        let a = load(&args.a)?;
        let b = load(&args.b)?;
        Ok(Self {
            a: if args.transpose_a { transpose(&a) } else { a },
            b: if args.transpose_b { transpose(&b) } else { b },
            mask: args.mask.as_deref().map(load).transpose()?,
        })
    }
}

impl Operands<NamedMatrix<Dynamic>> {
    /// The matrices, with the rows of B moved to the columns of A that have their names, and the mask to the result's.
    fn aligned(self) -> Result<Operands<AnyMatrix>> {
        let Self { a, b, mask } = self;
        let mask = mask.map(|mask| mask.aligned_to(a.rows(), b.columns()).and_then(full_if_complete));
        Ok(Operands {
            a: full_if_complete(a.matrix().clone())?,
            b: full_if_complete(b.aligned_to(a.columns(), b.columns())?)?,
            mask: mask.transpose()?,
        })
    }
}

/// A product takes a matrix that has every entry fastest as a dense one, whatever kind of file it came from.
fn full_if_complete(matrix: AnyMatrix) -> Result<AnyMatrix> {
    let (rows, cols) = matrix.shape();
    let is_complete = matrix.entries() > 0 && rows.checked_mul(cols) == Some(matrix.entries());
    if is_complete { matrix.to_format(Format::Full) } else { Ok(matrix) }
}

impl<M: Operand> Operands<M> {
    pub fn semiring(&self, args: &Product) -> Result<Semiring<Dynamic>> {
        match args.r#type {
            Some(ty) => Semiring::named(&args.semiring, ty),
            None => default_type::semiring(&args.semiring, || self.common_type()),
        }
    }

    /// The options that were asked for. `structure` and `values` make the two kinds of mask.
    pub fn options<K: Not<Output = K>>(
        &self,
        args: &Product,
        structure: fn(&M) -> K,
        values: fn(&M) -> K,
    ) -> ProductOptions<K> {
        let mut options = ProductOptions::default();
        if let Some(matrix) = &self.mask {
            let mask = if args.structural { structure(matrix) } else { values(matrix) };
            options.mask = Some(if args.complement { !mask } else { mask });
        }
        options.method = args.method;
        options.largest = args.top;
        options
    }

    /// The narrowest type that holds the values of A and of B.
    fn common_type(&self) -> Result<Type> {
        let (signed, unsigned) = match (self.a.value_type()?, self.b.value_type()?) {
            (left, Type::U64) if left.is_signed() => (&self.a, &self.b),
            (Type::U64, right) if right.is_signed() => (&self.b, &self.a),
            (left, right) => return Ok(left.promote(right)),
        };
        let cpu = summary::cpu_engine()?;
        burble::host_operation("choose a type", || {
            default_type::of_mixed_signs(signed.total("min".parse()?, &cpu)?, unsigned.total("max".parse()?, &cpu)?)
        })
    }
}

/// The report on a product that is reduced by the monoid of this name. `time` runs and times a job.
pub fn reduced(
    args: &Product,
    product: &impl Operand,
    monoid: &str,
    engine: &Engine,
    time: impl Fn(&dyn Fn() -> Result<Fact>) -> Result<(Fact, Report)>,
) -> Result<Report> {
    let mut ty = product.value_type()?;
    if args.r#type.is_none() {
        ty = default_type::reduction(monoid, ty);
    }
    let (value, timing) = with_type!(ty, T => {
        let monoid: Reducer<T> = monoid.parse()?;
        time(&|| product.total(monoid, engine).map(number))?
    });
    Ok(Report::default().with("value", value).with("type", ty.name()).and(timing))
}

pub fn mxm(args: &Product, options: &Options) -> Result<Report> {
    let engine = options.engine()?;
    let rules = files::rules_for(args.output.as_deref(), options)?;
    let named = Operands::load(args, |path| io::read_named(path, rules.clone()), NamedMatrix::t)?;
    let rows = named.a.rows().clone();
    let columns = named.b.columns().clone();
    let operands = named.aligned()?;
    let product = operands.a.mxm(&operands.b, operands.semiring(args)?);
    let product = product.with_options(operands.options(args, AnyMatrix::structure, AnyMatrix::values));
    // The expression has what it needs, which for a structural mask is not the values.
    drop(operands);
    if let Some(monoid) = &args.reduce {
        return reduced(args, &product, monoid, &engine, |job| timed(&engine, options, job));
    }
    let (result, timing) = timed(&engine, options, || product.eval(&engine))?;
    with_type!(result.element_type(), T => {
        let result = result.cast::<T>()?;
        if let Some(output) = &args.output {
            files::write_named(&NamedMatrix::new(result.clone(), rows, columns)?, output)?;
        }
        Ok(summary::of_matrix(&result)?.and(timing))
    })
}
