//! Repeats the random operations that `tests/reference/cases.py` ran in SuiteSparse:GraphBLAS.

use maskmul::algebra::{
    Complex64, Dynamic, IntoOperator, IntoUnary, Number, Numeric, Operator, Reducer, Semiring, Type, Unary,
};
use maskmul::{AnyMatrix, Engine, Expr, Indices, Matrix, Result, Tensor, Update, Vector, with_type};
use rayon::prelude::*;
use serde_json::Value;

use crate::support::{engines, skipped};

type Entries = Vec<(u64, u64, Number)>;

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn whole(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

fn number(value: &Value) -> Number {
    match value {
        Value::Array(parts) => Number::Complex(text(&parts[0]).parse().unwrap(), text(&parts[1]).parse().unwrap()),
        Value::String(digits) => Number::Float(digits.parse().unwrap()),
        _ => value.as_i64().map_or_else(|| Number::Unsigned(whole(value)), Number::Signed),
    }
}

fn entries(list: &Value) -> Entries {
    list.as_array().unwrap().iter().map(|entry| (whole(&entry[0]), whole(&entry[1]), number(&entry[2]))).collect()
}

/// The name and the type in a pair such as `["plus", "f64"]`.
fn named(pair: &Value) -> (&str, Type) {
    (text(&pair[0]), text(&pair[1]).parse().unwrap())
}

fn matrix(facts: &Value) -> Result<AnyMatrix> {
    let (shape, by_column) = ((whole(&facts["shape"][0]), whole(&facts["shape"][1])), facts["by_column"] == true);
    let turned = |(i, j)| if by_column { (j, i) } else { (i, j) };
    let stored: AnyMatrix = with_type!(text(&facts["type"]).parse()?, T => {
        let triple = |(i, j, value)| (turned((i, j)).0, turned((i, j)).1, T::from_number(value));
        Matrix::from_triples(turned(shape), entries(&facts["entries"]).into_iter().map(triple))?.into()
    });
    let stored = stored.to_format(text(&facts["format"]).parse()?)?;
    Ok(if by_column { stored.t() } else { stored })
}

fn indices(facts: &Value) -> Indices {
    match facts {
        Value::Null => (..).into(),
        Value::Array(list) => list.iter().map(whole).collect::<Vec<_>>().into(),
        range => (whole(&range["start"])..whole(&range["end"])).into(),
    }
}

/// What differs between a case on matrices and one on vectors.
trait Shaped: Sized {
    type Lazy;

    fn of(matrix: AnyMatrix) -> Result<Self>;
    fn to_matrix(&self) -> AnyMatrix;
    fn special(case: &Value) -> Result<Self::Lazy>;
}

fn ring(case: &Value) -> Result<Semiring<Dynamic>> {
    let (multiply, ty) = named(&case["operator"]);
    Semiring::named(&format!("{}_{multiply}", named(&case["monoid"]).0), ty)
}

fn operator(pair: &Value) -> Result<Operator<Dynamic>> {
    Operator::named(named(pair).0, named(pair).1)
}

impl Shaped for AnyMatrix {
    type Lazy = Expr<Dynamic, 2>;

    fn of(matrix: AnyMatrix) -> Result<Self> {
        Ok(matrix)
    }

    fn to_matrix(&self) -> AnyMatrix {
        self.clone()
    }

    fn special(case: &Value) -> Result<Self::Lazy> {
        let a = matrix(&case["a"])?;
        Ok(match text(&case["kind"]) {
            "mxm" => a.mxm(matrix(&case["b"])?, ring(case)?),
            "kronecker" => a.kronecker(matrix(&case["b"])?, operator(&case["operator"])?),
            "extract" => a.extract(indices(&case["region"][0]), indices(&case["region"][1])),
            "as_diagonal" => a.to_vector()?.as_diagonal(case["scalar"].as_i64().unwrap()),
            "transpose" => a.t().into(),
            _ => a.into(),
        })
    }
}

impl Shaped for Vector<Dynamic> {
    type Lazy = Expr<Dynamic, 1>;

    fn of(matrix: AnyMatrix) -> Result<Self> {
        matrix.to_vector()
    }

    fn to_matrix(&self) -> AnyMatrix {
        self.as_column()
    }

    fn special(case: &Value) -> Result<Self::Lazy> {
        let (a, monoid) = (matrix(&case["a"])?, || Reducer::named(named(&case["monoid"]).0, named(&case["monoid"]).1));
        Ok(match text(&case["kind"]) {
            "mxv" => a.mxv(matrix(&case["b"])?.to_vector()?, ring(case)?),
            "vxm" => a.to_vector()?.vxm(matrix(&case["b"])?, ring(case)?),
            "reduce_rows" => a.reduce_rows(monoid()?),
            "reduce_columns" => a.reduce_columns(monoid()?),
            "extract" => a.to_vector()?.extract(indices(&case["region"][0])),
            "diagonal" => a.diagonal(case["scalar"].as_i64().unwrap()),
            _ => a.to_vector()?.into(),
        })
    }
}

fn expression<const AXES: usize>(case: &Value) -> Result<Expr<Dynamic, AXES>>
where
    Tensor<Dynamic, AXES>: Shaped<Lazy = Expr<Dynamic, AXES>>,
{
    let operand = |name: &str| Tensor::<Dynamic, AXES>::of(matrix(&case[name])?);
    let (binary, kind) = (|| operator(&case["operator"]), text(&case["kind"]));
    let unary = || Unary::named(named(&case["operator"]).0, named(&case["operator"]).1);
    let bound = || {
        with_type!(named(&case["operator"]).1, T => {
            let value = T::from_number(number(&case["scalar"]));
            binary().map(|binary| if kind == "left" { binary.left(value) } else { binary.right(value) }.into_unary())
        })
    };
    Ok(match kind {
        "union" => operand("a")?.union(operand("b")?, binary()?),
        "intersection" => operand("a")?.intersection(operand("b")?, binary()?),
        "unary" => operand("a")?.apply(unary()?),
        "left" | "right" => operand("a")?.apply(bound()?),
        "select_value" => operand("a")?.select(bound()?),
        "apply_position" => operand("a")?.apply(unary()?.with(case["scalar"].as_i64().unwrap())),
        "select_position" => operand("a")?.select(unary()?.with(case["scalar"].as_i64().unwrap())),
        _ => Tensor::<Dynamic, AXES>::special(case)?,
    })
}

fn write<const AXES: usize>(
    case: &Value,
    engine: &Engine,
    at: impl for<'a> Fn(Update<'a, Dynamic, AXES>) -> Update<'a, Dynamic, AXES>,
) -> Result<Entries>
where
    Tensor<Dynamic, AXES>: Shaped<Lazy = Expr<Dynamic, AXES>>,
{
    let (mut target, mut new, kind) =
        (Tensor::<Dynamic, AXES>::of(matrix(&case["c"])?)?, expression(case)?, text(&case["kind"]));
    let mut mask = case["mask_kind"].as_str().map(|kind| {
        let mask = matrix(&case["mask"]).unwrap();
        let mask = if kind == "structure" { mask.structure() } else { mask.values() };
        if case["complement"] == true { !mask } else { mask }
    });
    let in_region = matches!(kind, "assign" | "subassign" | "fill");
    if let Some(own) = mask.take_if(|_| kind == "subassign" || (!in_region && !whole(&case["seed"]).is_multiple_of(3)))
    {
        new = new.mask(own);
    }
    if let Some(method) = case["method"].as_str() {
        new = new.method(method.parse()?);
    }
    let mut update = match kind {
        "fill" => {
            with_type!(text(&case["a"]["type"]).parse()?, T => target.fill(T::from_number(number(&case["scalar"]))))
        }
        _ => target.update(new),
    };
    update = mask.into_iter().fold(if in_region { at(update) } else { update }, Update::mask);
    if !case["accumulator"].is_null() {
        update = update.accum(operator(&case["accumulator"])?);
    }
    if case["replace"] == true { update.replace() } else { update }.run(engine)?;
    with_type!(target.element_type(), T => {
        Ok(target.to_matrix().cast::<T>()?.to_triples()?.into_iter().map(|(i, j, value)| (i, j, value.to_number())).collect())
    })
}

fn run(case: &Value, engine: &Engine) -> Result<Entries> {
    let region = |side: usize| indices(&case["region"][side]);
    match text(&case["kind"]) {
        "reduce" => with_type!(named(&case["monoid"]).1, T => {
            let monoid: Reducer<T> = named(&case["monoid"]).0.parse()?;
            Ok(vec![(0, 0, matrix(&case["a"])?.reduce(monoid, engine)?.to_number())])
        }),
        _ if case["vector"] == true => write::<1>(case, engine, |update| update.at(region(0))),
        _ => write::<2>(case, engine, |update| update.at(region(0), region(1))),
    }
}

/// Whole numbers are equal; floats too, or both NaN, or if results are rounded, within a few places of an `f32`.
fn agree(got: Number, want: Number, rounds: bool) -> bool {
    if let (Number::Signed(_) | Number::Unsigned(_), Number::Signed(_) | Number::Unsigned(_)) = (got, want) {
        return u64::from_number(got) == u64::from_number(want);
    }
    let [got, want] = [got, want].map(Complex64::from_number);
    let slack = if rounds && want.is_finite() { 2e-5 * (1.0 + want.norm()) } else { 0.0 };
    [(got.re, want.re), (got.im, want.im)]
        .iter()
        .all(|(x, y)| x == y || (x.is_nan() && y.is_nan()) || (x - y).abs() <= slack)
}

#[test]
fn every_operation_gives_what_suitesparse_gives() {
    let Some(path) = std::env::var_os("MASKMUL_REFERENCE") else {
        return skipped("the comparison with SuiteSparse: MASKMUL_REFERENCE is not set");
    };
    let (lines, engines) = (std::fs::read_to_string(path).unwrap(), engines().collect::<Vec<_>>());
    let mismatch = |line: &str| {
        let case: Value = serde_json::from_str(line).unwrap();
        let want = entries(&case["want"]);
        engines.iter().find_map(|engine| {
            let difference = match run(&case, engine) {
                Ok(got) => {
                    (0..got.len().max(want.len())).map(|k| (got.get(k), want.get(k))).find_map(|pair| match pair {
                        (Some(x), Some(y)) if (x.0, x.1) == (y.0, y.1) && agree(x.2, y.2, case["rounds"] == true) => {
                            None
                        }
                        (got, want) => Some(format!("{got:?} for {want:?}")),
                    })
                }
                Err(error) => Some(error.to_string()),
            };
            let facts = ["seed", "kind", "monoid", "operator", "accumulator"].map(|name| case[name].to_string());
            Some(format!("{} on the {}: {}", facts.join(" "), engine.backend(), difference?))
        })
    };
    let mismatches: Vec<String> = lines.par_lines().filter_map(mismatch).collect();
    assert!(!lines.is_empty() && mismatches.is_empty(), "{} differ:\n{}", mismatches.len(), mismatches.join("\n"));
}
